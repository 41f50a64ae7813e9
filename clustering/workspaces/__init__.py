"""Workspaces: the runs, uploads and permissions of one user of the app."""
