"""The workspace of the person who runs the app on their own computer."""

from pathlib import Path
from typing import override

from clustering.datasets.image_set import ImageSet
from clustering.execution.run_queue import get_run_queue
from clustering.execution.submission import Submission, submit_run
from clustering.paths import get_home_directory
from clustering.runs.config import RunConfig
from clustering.workspaces.base import SUBMISSION_LOCK, Permissions, Workspace


class LocalWorkspace(Workspace):
    """The whole home directory, with all permissions and no quotas."""

    permissions = Permissions(
        can_read_paths=True,
        can_download_datasets=True,
        can_run_studies=True,
        can_select_device=True,
        can_force_retrain=True,
        can_stop_shared_jobs=True,
        can_submit=False,
        can_view_class=False,
    )

    @property
    @override
    def directory(self) -> Path:
        return get_home_directory()

    @override
    def validate_run(self, config: RunConfig, dataset: ImageSet) -> None:
        """Accept every configuration."""

    @override
    def start_run(
        self, config: RunConfig, dataset: ImageSet, *, force_retrain: bool = False
    ) -> Submission:
        with SUBMISSION_LOCK:
            submission = submit_run(config, dataset, force_retrain=force_retrain, is_resumable=True)
        get_run_queue().enqueue(submission.run)
        return submission

    @override
    def redact_paths(self, message: str) -> str:
        return message
