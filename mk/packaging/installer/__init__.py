"""Turns a build into an installation, or into the contents of a wheel."""
