"""Handing in a run, and the table of marks."""
