"""Downloads from the Hugging Face Hub."""

import io

from clustering.core.progress import NULL_PROGRESS, ProgressReporter
from clustering.exceptions import DownloadError


def download_hub_file(
    repository: str,
    filename: str,
    revision: str = "main",
    progress: ProgressReporter = NULL_PROGRESS,
) -> str:
    """Return the path of a file in the hub's cache, with no network request if it is there.

    Raises:
        DownloadError: The file is not cached, and the hub did not supply it.
    """
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from tqdm import tqdm

    class ProgressForwarder(tqdm):
        """Reports each refresh to `progress`, instead of drawing a bar."""

        def __init__(self, **options: object) -> None:
            super().__init__(**options | {"file": io.StringIO(), "disable": False})

        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            total = f" of {self.total / 1e6:.0f}" if self.total else ""
            progress.update(f"Downloading {repository}: {self.n / 1e6:.0f}{total} MB")

    try:
        for cached_revision in (revision, "main"):  # Another program may have cached "main".
            cached_path = try_to_load_from_cache(repository, filename, revision=cached_revision)
            if isinstance(cached_path, str):
                return cached_path
        return hf_hub_download(
            repository, filename, revision=revision, tqdm_class=ProgressForwarder
        )
    except get_hub_download_errors() as error:
        raise DownloadError(
            f"{filename} of {repository} could not be downloaded "
            f"({describe_download_error(error)}). To work offline, set features=gradients, or "
            "set weights to a local file."
        ) from error


def get_hub_download_errors() -> tuple[type[Exception], ...]:
    """Return the exception types that mean a failed download, and not a programming error.

    This is a function so that the hub's HTTP client is imported only after a failure.
    """
    from huggingface_hub.errors import HFValidationError, XetDownloadError
    from huggingface_hub.utils import httpx

    # The hub's native download client reports a network failure as RuntimeError.
    return OSError, RuntimeError, HFValidationError, XetDownloadError, httpx.HTTPError


def describe_download_error(error: BaseException) -> str:
    """Return the root cause, such as a certificate error, which the hub's own message omits."""
    while error.__cause__ is not None:
        error = error.__cause__
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
