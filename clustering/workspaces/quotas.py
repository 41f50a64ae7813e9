"""The resource limits of a classroom server. Each check raises `InputError` if one is exceeded."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from clustering.core.formatting import format_duration
from clustering.datasets.image_set import ImageSet
from clustering.datasets.readers.file_sources import count_archive_entries, get_uncompressed_size
from clustering.exceptions import InputError
from clustering.runs.config import RunConfig
from clustering.runs.run import Run
from clustering.workspaces.uploads import Upload

BYTES_PER_MB = 1e6

# Limits per run.
MAX_SAMPLES = 10_000
MAX_CLUSTERS = 100
MAX_ESTIMATED_SECONDS = 300
RUN_TIMEOUT_SECONDS = 2 * MAX_ESTIMATED_SECONDS

# Limits per uploaded dataset or imported run, after decompression.
MAX_UPLOAD_MB = 100
MAX_UPLOAD_FILES = 2 * MAX_SAMPLES  # A zip file made on macOS has a hidden file for each image.
MAX_IMPORT_MB = 2 * MAX_UPLOAD_MB

# Limits per user.
MAX_RUNS = 100
MAX_ACTIVE_RUNS = 6
MAX_WORKSPACE_MB = 500
MAX_DRAFT_MB = 5

# Limits for the server.
MAX_UNREFERENCED_RUNS = 100  # Shared runs that no user has any more are retained for reuse.
MIN_FREE_DISK_MB = 1000


def validate_run_size(config: RunConfig, dataset: ImageSet) -> None:
    """Check the number of samples, the number of clusters and the estimated duration."""
    if len(dataset) > MAX_SAMPLES:
        raise InputError(
            f"This server trains on at most {MAX_SAMPLES:,} samples, got {len(dataset):,}; "
            "set Sample limit."
        )
    if config.n_clusters is not None and config.n_clusters > MAX_CLUSTERS:
        raise InputError(
            f"This server allows at most {MAX_CLUSTERS} clusters, got {config.n_clusters:,}."
        )
    seconds = config.build_settings().estimate_duration(len(dataset), dataset.input_shape)
    if seconds > MAX_ESTIMATED_SECONDS:
        raise InputError(
            f"This would take {format_duration(seconds)}, and this server allows "
            f"{MAX_ESTIMATED_SECONDS // 60} min; use fewer samples or steps, or the quick preset."
        )


def validate_run_count(user_runs: Sequence[Run]) -> None:
    """Check that a user who has `user_runs` may store another."""
    if len(user_runs) >= MAX_RUNS:
        raise InputError(
            f"This server stores {MAX_RUNS} runs for each user; delete some on the Runs page."
        )


def validate_active_run_count(user_runs: Sequence[Run]) -> None:
    """Check that a user who has `user_runs` may queue another."""
    active_runs = [run for run in user_runs if run.read_status().is_active]
    if len(active_runs) >= MAX_ACTIVE_RUNS:
        raise InputError(
            f"You have {MAX_ACTIVE_RUNS} runs in the queue; wait for one, or stop one."
        )


def validate_upload_size(upload: Upload) -> None:
    """Check the size and the number of files that an upload has after decompression."""
    byte_count = sum(map(get_uncompressed_size, upload.files))
    if (
        byte_count > MAX_UPLOAD_MB * BYTES_PER_MB
        or sum(map(count_archive_entries, upload.files)) > MAX_UPLOAD_FILES
    ):
        raise InputError(
            f"This server accepts {MAX_UPLOAD_MB} MB uncompressed, and {MAX_UPLOAD_FILES:,} files; "
            "upload fewer files."
        )


def validate_draft_size(content: bytes) -> None:
    """Check the size of one draft."""
    if len(content) > MAX_DRAFT_MB * BYTES_PER_MB:
        raise InputError(
            f"This server stores {MAX_DRAFT_MB} MB of unsaved changes; save or discard them."
        )


def validate_disk_usage(user_directory: Path, additional_bytes: int = 0) -> None:
    """Check the server's free space, and the user's total after adding `additional_bytes`."""
    user_directory.mkdir(parents=True, exist_ok=True)
    if shutil.disk_usage(user_directory).free < MIN_FREE_DISK_MB * BYTES_PER_MB:
        raise InputError("The server's disk is nearly full; notify its administrator.")
    used_bytes = 0
    for path in user_directory.rglob("*"):
        with suppress(OSError):  # A worker may have just replaced the file.
            used_bytes += path.stat().st_size
    if used_bytes + additional_bytes > MAX_WORKSPACE_MB * BYTES_PER_MB:
        raise InputError(
            f"This server stores {MAX_WORKSPACE_MB} MB for each user; "
            "delete some runs or uploaded files."
        )
