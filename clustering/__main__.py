"""`python -m clustering` is the same as the `clusterlab` command."""

from clustering.cli.app import main

main()
