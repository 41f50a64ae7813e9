"""Execution of jobs: submission, the queue, worker processes and their tasks."""
