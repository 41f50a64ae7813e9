"""The launch options that page scripts need.

Streamlit runs a page script without arguments, so the launcher stores these once per process.
"""

from dataclasses import dataclass
from pathlib import Path

# The addresses that by default serve only the local user. Any other address serves a classroom.
LOCAL_HOSTS = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True)
class ServerConfig:
    """Launch options. The defaults apply under `streamlit run app.py` and in tests.

    Attributes:
        join_code: The code that students must enter, or None if this is no classroom server.
        lessons_directory: The value of `--lessons`, or None for the default directory.
        lecturer_code: The code that also shows the class's answers and submissions.
        has_preview_route: Whether the server has the route of previews.py.
    """

    join_code: str | None = None
    lessons_directory: Path | None = None
    lecturer_code: str | None = None
    has_preview_route: bool = False


_server_config = ServerConfig()


def get_server_config() -> ServerConfig:
    """Return the options that this process was launched with."""
    return _server_config


def set_server_config(config: ServerConfig) -> None:
    """Store the launch options. Call this before the server accepts connections."""
    global _server_config
    _server_config = config
