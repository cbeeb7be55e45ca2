"""Derives the generated modules of rtl/sbox/ from the definition of AES. See docs/rtl.md."""
