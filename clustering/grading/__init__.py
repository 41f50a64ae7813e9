"""Grading the files that students hand in. docs/grading.md describes the table."""
