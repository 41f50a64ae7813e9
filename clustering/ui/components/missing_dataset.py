"""What to show in place of an action whose dataset is not installed."""

from clustering.datasets.catalog import parse_source
from clustering.datasets.loading import needs_download, resolve_source
from clustering.ui.components.dataset_selector import render_download_offer
from clustering.ui.layout import display_errors


def render_dataset_requirement(source: str, key: str) -> bool:
    """Return whether `source` is available. If it is not, offer its download or say where it is."""
    with display_errors():
        if needs_download(source):
            render_download_offer(parse_source(source)[0], key)
        else:
            resolve_source(source)
            return True
    return False
