"""`python -m kernelgen cbc|sha` prints that kernel's assembly."""

import sys

from kernelgen import cbc, sha

print(".intel_syntax noprefix\n.text")
print("\n".join({"cbc": cbc.source, "sha": sha.source}[sys.argv[1]]()))
