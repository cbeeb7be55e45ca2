"""Builds, proves, sizes and routes Verilog designs. docs/verilog.md is the manual."""
