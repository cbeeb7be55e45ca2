#!/bin/sh
# Starts the command after which this file is named, in the Python environment of `make setup`.
here=$(dirname -- "$(readlink -f -- "$0")")
command=$(basename -- "$0")

if [ ! -x "$here/venv/bin/python" ]; then
    echo "cipherbed $command: the Python environment is missing. Fix: run 'make setup'" >&2
    exit 2
fi

export CIPHERBED_PROGRAM="$here/../../bin/cipherbed"

# -I keeps the user's directory and PYTHON* variables out of the import path.
exec "$here/venv/bin/python" -I -X "pycache_prefix=$here/venv/pycache" -c '
import runpy, sys
sys.path.insert(0, sys.argv.pop(1))
runpy.run_module("cipherbed_report", run_name="__main__")
' "$here/python" "$command" "$@"
