"""`python -m kernelgen NAME` prints the assembly that the module NAME makes."""

import sys
from importlib import import_module

print(".intel_syntax noprefix\n.text")
print("\n".join(import_module(f"kernelgen.{sys.argv[1]}").source()))
print('.section .note.GNU-stack, "", @progbits')
