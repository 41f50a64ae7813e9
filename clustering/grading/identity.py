"""Recognizing one stored run in several files.

Equal settings give equal arrays, so content cannot tell a copy from an honest repetition. The
time at which a run was created, and the duration of its training, can.
"""

import json
import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from zipfile import ZipFile

from clustering.exceptions import CorruptRunError
from clustering.runs.archive import read_reference_id
from clustering.runs.examples import get_archive_path, load_example_configs
from clustering.runs.run import Run
from clustering.runs.serialization import SUMMARY_FILE, SUMMARY_KEYS
from clustering.runs.store import list_runs
from clustering.workspaces.classroom import get_shared_runs_directory


def compute_identity_keys(run: Run) -> set[Hashable]:
    """Return keys of which two runs have one in common only if one is a copy of the other.

    Each user of a run that a classroom server shared has different keys.
    """
    reference_id = read_reference_id(run)
    if not reference_id and _is_unrecorded_reference(run):
        return set()
    keys: set[Hashable] = {(reference_id, run.info.created_at)}
    # A derived run has the duration of its parent, which may have been shared.
    if run.info.parent_id is None and _is_precise(run.summary.seconds):
        keys.add((reference_id, run.summary.seconds, run.config.method))
    return keys


def find_duplicates(keys_by_path: Mapping[str, Iterable[Hashable]]) -> dict[str, str]:
    """Return the first other file with a common key, for each file that has one.

    Both files of a pair name each other, since nothing shows which is the original.
    """
    paths_by_key = defaultdict(list)
    for path, keys in keys_by_path.items():
        for key in keys:
            paths_by_key[key].append(path)
    duplicates = {}
    for path, keys in keys_by_path.items():
        other_paths = {other for key in keys for other in paths_by_key[key][:2]} - {path}
        if other_paths:
            duplicates[path] = min(other_paths)
    return duplicates


def is_bundled_example(run: Run) -> bool:
    """Return whether `run` is one of the bundled examples, or was derived from one."""
    # The names also identify the examples of other releases.
    configs = load_example_configs()
    return (
        run.summary.seconds in _read_example_durations()
        or run.info.parent_id in {f"example-{name}" for name in configs}
        or run.name in {config.run_name for config in configs.values()}
    )


def _is_precise(seconds: float) -> bool:
    """Return False for whole milliseconds, as from a Windows clock before Python 3.13."""
    milliseconds = seconds * 1000
    return math.isfinite(seconds) and abs(milliseconds - round(milliseconds)) > 1e-4


def _is_unrecorded_reference(run: Run) -> bool:
    """Return whether this computer's classroom shared a run whose file has no record of that.

    Only an export by ClusterLab 0.1.0 lacks the record.
    """
    if run.info.imported_at is None and run.info.format_version == 1:
        for shared_run in list_runs(get_shared_runs_directory()):
            with suppress(CorruptRunError):
                if shared_run.info.created_at == run.info.created_at:
                    return True
    return False


@cache
def _read_example_durations() -> set[float]:
    durations = set()
    for name in load_example_configs():
        with ZipFile(get_archive_path(name)) as archive:
            durations.add(json.loads(archive.read(SUMMARY_FILE))[SUMMARY_KEYS["seconds"]])
    return durations
