"""The app is killed while it and the command line share a run store."""

import random
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
from playwright.sync_api import expect

from clustering.runs.result import load_result
from clustering.runs.store import list_runs
from tests.helpers.browser import open_isolated_page, requires_browser
from tests.helpers.runs import (
    assert_store_is_consistent,
    copy_fixture_run,
    create_queued_run,
    wait_until,
)
from tests.helpers.server import start_server

pytestmark = [pytest.mark.e2e, pytest.mark.slow, requires_browser]


@contextmanager
def open_app(browser, home_directory):
    """Start a server and open a page, which resumes the queue."""
    with start_server(home_directory) as server, open_isolated_page(browser) as page:
        page.goto(f"{server.url}/runs")
        expect(page.get_by_role("heading", name="Runs")).to_be_visible()
        yield server


def count_finished_runs(runs):
    return sum(run.get_status().is_done for run in runs)


def wait_for_next_finished_run(runs):
    initial_count = count_finished_runs(runs)
    wait_until(lambda: count_finished_runs(runs) > initial_count)


@pytest.mark.exhaustive
def test_queue_survives_kills_of_server_and_worker(browser, home_directory):
    earlier_run = copy_fixture_run("format-1-kmeans")
    earlier_labels = load_result(earlier_run).cluster_labels
    runs = [create_queued_run("auto", "digits", max_samples=300, seed=seed) for seed in range(6)]
    rng = random.Random(1)

    for is_worker_killed in (True, False):
        with open_app(browser, home_directory) as server:
            wait_for_next_finished_run(runs)
            time.sleep(rng.uniform(0, 0.4))
            children = psutil.Process(server.process.pid).children(recursive=True)
            server.process.kill()
            if is_worker_killed:
                for child in children:
                    with suppress(psutil.NoSuchProcess):
                        child.kill()

    with open_app(browser, home_directory):
        # This is the configuration of the last queued run.
        arguments = ["run", "auto", "digits", "--limit=300", "--device=cpu", "--seed=5"]
        subprocess.run([sys.executable, "-m", "clustering", *arguments], check=True)
        wait_until(lambda: not any(run.get_status().is_active for run in runs))

    assert_store_is_consistent(earlier_run, earlier_labels)
    assert len(list_runs()) == 7
    assert count_finished_runs(runs) >= 5
