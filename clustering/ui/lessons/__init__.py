"""The Lessons page: steps, live figures and exercises."""
