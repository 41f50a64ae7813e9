"""The `clusterlab` command. Each command imports its dependencies lazily, to keep --help fast."""
