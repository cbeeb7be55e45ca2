"""Turns cipherbed result files into HTML, Markdown and CSV reports."""
