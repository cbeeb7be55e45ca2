"""Writes the project's own test vectors from an oracle that shares no code with the backends."""
