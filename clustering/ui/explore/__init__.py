"""The Explore page: the embedding of one run, and the tabs below it."""
