"""The four papers: their figures, their claims, and the verdicts of our studies."""
