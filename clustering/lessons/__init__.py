"""Lessons: Markdown files with interactive figures and exercises."""
