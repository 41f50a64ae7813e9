"""The submissions that a classroom's lecturer has received, as `TOPIC/USER_ID/FILE_NAME`."""

from pathlib import Path

from clustering.core.atomic_io import write_bytes_atomic
from clustering.datasets.readers.file_sources import make_unique_path
from clustering.exceptions import InputError

RUNS_TOPIC = "runs"  # For single runs. Any other topic is the name of a lesson.


def get_topic_directory(inbox_directory: Path, topic: str) -> Path:
    """Return the directory of all users' submissions on `topic`."""
    return inbox_directory / _sanitize_name(topic)


def list_submissions(inbox_directory: Path, topic: str = "", user_id: str = "*") -> list[Path]:
    """Return the received files, by default those of all topics and all users."""
    if topic:
        return sorted(get_topic_directory(inbox_directory, topic).glob(f"{user_id}/[!.]*"))
    return sorted(inbox_directory.glob(f"*/{user_id}/[!.]*"))


def store_submission(
    inbox_directory: Path, topic: str, user_id: str, file_name: str, content: bytes
) -> None:
    """Store a file. For a lesson, it replaces the user's earlier file, whatever its name was."""
    path = get_topic_directory(inbox_directory, topic) / user_id / _sanitize_name(file_name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_bytes_atomic(path, content)
        if topic != RUNS_TOPIC:
            for other_path in list_submissions(inbox_directory, topic, user_id):
                if not other_path.samefile(path):  # The file system may ignore case.
                    other_path.unlink()
    except OSError as error:
        raise InputError(
            f"The server cannot store the submission ({error.strerror}); download it instead."
        ) from None


def _sanitize_name(name: str) -> str:
    """Return one valid path component. Listings omit a name that starts with a period."""
    return make_unique_path(name, set()).name.lstrip(".") or "_"
