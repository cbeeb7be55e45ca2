"""Writes the x86-64 loops that a compiler cannot schedule well."""
