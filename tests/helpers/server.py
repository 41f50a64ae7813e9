"""Start the app in a subprocess on a loopback address, for end-to-end tests and benchmarks."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from clustering.server.auth import HEALTH_CHECK_PATH
from tests.helpers.constants import PROJECT_ROOT

# A loopback address that the app does not treat as local. macOS does not have it.
CLASSROOM_HOST = "127.0.0.2"

DEFAULT_COMMAND = ("clustering", "--no-browser", "--port")
START_TIMEOUT_SECONDS = 120
POLL_INTERVAL_SECONDS = 0.02


@dataclass(frozen=True)
class Server:
    """A running server. Only a classroom server has a `join_code`."""

    url: str
    process: subprocess.Popen
    home_directory: Path
    join_code: str | None = None

    @property
    def log_path(self):
        """The file that receives the server's standard output."""
        return self.home_directory / "server.log"


@contextmanager
def start_server(
    home_directory,
    command=DEFAULT_COMMAND,
    *,
    host="127.0.0.1",
    port=None,
    python=sys.executable,
    **environment,
):
    """Run `python -m *command PORT`, by default on a free port, and yield a responding `Server`."""
    port = port or _find_free_port(host)
    if python == sys.executable:  # Serve this checkout, even if it is not installed.
        environment.setdefault("PYTHONPATH", str(PROJECT_ROOT))
    environment = {**os.environ, "CLUSTERLAB_HOME": str(home_directory), **environment}
    with (home_directory / "server.log").open("w") as log_file:
        process = subprocess.Popen(
            [python, "-m", *command, str(port)],
            env=environment,
            cwd=home_directory,
            stdout=log_file,
        )
    server = Server(f"http://{host}:{port}", process, home_directory)
    try:
        _wait_until_healthy(server)
        yield server
    finally:
        process.kill()
        process.wait()


@contextmanager
def start_classroom_server(home_directory, port=None):
    """Start a server on `CLASSROOM_HOST`, and yield a `Server` with its join code."""
    command = ("clustering", "--host", CLASSROOM_HOST, "--no-browser", "--port")
    with start_server(home_directory, command, host=CLASSROOM_HOST, port=port) as server:
        output = server.log_path.read_text()
        assert server.url in output
        yield replace(server, join_code=re.search(r"Join code: (\w+)", output)[1])


def _find_free_port(host):
    with socket.socket() as test_socket:
        test_socket.bind((host, 0))
        return test_socket.getsockname()[1]


def _wait_until_healthy(server):
    opener = build_opener(ProxyHandler({}))
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while server.process.poll() is None and time.monotonic() < deadline:
        try:
            opener.open(server.url + HEALTH_CHECK_PATH).close()
        except OSError:
            time.sleep(POLL_INTERVAL_SECONDS)
        else:
            return
    raise RuntimeError(
        f"The server at {server.url} did not start (exit code {server.process.returncode})."
    )
