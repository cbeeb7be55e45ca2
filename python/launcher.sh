#!/bin/sh
# Starts the command after which this file is named, in the Python environment beside it. A wheel
# has none there: CIPHERBED_PYTHON then names the interpreter for which pip installed the package.
here=$(dirname -- "$(readlink -f -- "$0")")
command=$(basename -- "$0")

start='
import runpy, sys
sys.path.insert(0, sys.argv.pop(1))
runpy.run_module("cipherbed", run_name="__main__")
'
export CIPHERBED_PROGRAM="$here/../../bin/cipherbed"

if [ -x "$here/venv/bin/python" ]; then
    # In a checkout, set-up unpacks the servers that the machine lacks beside the environment.
    [ ! -d "$here/venv/../unpacked/bin" ] || PATH=$PATH:$(readlink -f -- "$here/venv/../unpacked/bin")
    # -I keeps the user's directory and PYTHON* variables out of the import path.
    exec "$here/venv/bin/python" -I -X "pycache_prefix=$here/venv/pycache" -c "$start" \
        "$here/python" "$command" "$@"
elif [ -n "${CIPHERBED_PYTHON:-}" ]; then
    # -P keeps out only the directory, since pip may have installed with --user or --target.
    exec "$CIPHERBED_PYTHON" -P -m cipherbed "$command" "$@"
elif [ -L "$here/venv/bin/python" ]; then
    echo "cipherbed $command: $(readlink -m -- "$here/venv/bin/python") is gone, or closed to this" \
        "user. Fix: give access to it, or run 'make setup'" >&2
    exit 2
fi

echo "cipherbed $command: the Python environment is missing. Fix: run 'make setup'" >&2
exit 2
