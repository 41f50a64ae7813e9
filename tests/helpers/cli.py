"""Run the `clusterlab` command in the test's process."""

import sys
from contextlib import nullcontext
from typing import NamedTuple

import pytest

from clustering.cli.app import main
from clustering.execution import processes
from clustering.execution.worker import execute_job


class CLIResult(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


def execute_in_this_process(job, _on_status):
    execute_job(job)
    return job.read_status()


@pytest.fixture
def run_cli(monkeypatch, capsys, request):
    """Return a function that runs `clusterlab` with the given arguments.

    A worker process takes seconds to start, so only a test that is marked e2e starts one.
    """
    if not request.node.get_closest_marker("e2e"):
        request.getfixturevalue("in_process_worker")
        monkeypatch.setattr(
            processes, "start_single_job_worker", lambda: nullcontext(execute_in_this_process)
        )

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["clusterlab", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        output = capsys.readouterr()
        return CLIResult(exit_info.value.code or 0, output.out, output.err)

    return run_command
