"""The names that a user has assigned to clusters."""

from collections.abc import Sequence

MAX_NAME_LENGTH = 60  # Of a name that is typed in the app.
SET_ASIDE_NAME = "set aside"  # A refinement adds no sample to a cluster with this name.


def get_cluster_name(cluster_names: Sequence[str], cluster_id: int) -> str:
    """Return a cluster's name, or "". `cluster_names` is empty or indexed by cluster ID."""
    return cluster_names[cluster_id] if cluster_id < len(cluster_names) else ""


def format_cluster_title(cluster_names: Sequence[str], cluster_id: int) -> str:
    """Return "ID: NAME", or only the ID of an unnamed cluster."""
    name = get_cluster_name(cluster_names, cluster_id)
    return f"{cluster_id}: {name}" if name else str(cluster_id)


def format_cluster_name(cluster_names: Sequence[str], cluster_id: int) -> str:
    """Return a cluster's name, or "Cluster ID" if it has none."""
    return get_cluster_name(cluster_names, cluster_id) or f"Cluster {cluster_id}"


def format_label_count(count: int) -> str:
    """Return "1 label" or "N labels"."""
    return "1 label" if count == 1 else f"{count:,} labels"
