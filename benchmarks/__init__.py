"""Benchmarks of time, memory and accuracy. docs/benchmarks.md has their commands and results."""
