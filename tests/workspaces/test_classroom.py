"""The workspaces of classroom users, and the queue that they share."""

import io
import shutil

import numpy as np
import pytest

from clustering import InputError
from clustering.execution.run_queue import close_run_queues, get_run_queue
from clustering.paths import ASSETS_DIRECTORY
from clustering.runs.archive import write_archive
from clustering.runs.config import RunConfig, load_run_dataset
from clustering.runs.job import FailureType, JobState
from clustering.runs.result import load_result
from clustering.runs.run import Run
from clustering.runs.store import list_runs
from clustering.ui.layout import Page
from clustering.workspaces import quotas
from clustering.workspaces.classroom import ClassroomWorkspace, resume_classroom_queue
from clustering.workspaces.local import LocalWorkspace
from tests.helpers.constants import FIXTURE_DIRECTORY
from tests.helpers.pages import open_page
from tests.helpers.runs import copy_fixture_run, create_finished_run, execute_run

pytestmark = pytest.mark.usefixtures("idle_queue")

ANN = ClassroomWorkspace("ann")
BOB = ClassroomWorkspace("bob")
CYD = ClassroomWorkspace("cyd")
POINT_FILES = [("points.csv", b"x,y\n0,0\n0,1\n9,9\n9,8\n")]


@pytest.fixture
def format_1_classroom(home_directory):
    shutil.unpack_archive(FIXTURE_DIRECTORY / "classroom-format-1.zip", home_directory)


def start_run(workspace, dataset_source="blobs", method="kmeans", **options):
    """Start a run with `force_retrain`, which a classroom workspace must ignore."""
    config = RunConfig.create(method, str(dataset_source), device="cpu", **options)
    return workspace.start_run(config, load_run_dataset(config), force_retrain=True).run


def start_private_run(workspace):
    return start_run(workspace, workspace.save_upload(POINT_FILES).dataset_path, n_clusters=2)


def get_states(runs):
    return [run.get_status().state for run in runs]


def get_queue_positions(runs):
    return [get_run_queue().count_runs_ahead(run) for run in runs]


def test_users_share_one_run_per_configuration():
    assert start_run(ANN).directory == start_run(BOB).directory
    assert not CYD.list_user_runs()
    assert not list_runs()


def test_stop_affects_only_the_requesting_user():
    runs = [start_run(ANN), start_run(BOB)]
    runs[0].request_stop()
    assert get_states(runs) == [JobState.STOPPED, JobState.QUEUED]

    execute_run(Run(runs[1].directory))
    assert start_run(ANN) == runs[0]
    assert runs[0].get_status().is_done


def test_name_notes_and_deletion_affect_only_one_user():
    ann_run = start_run(ANN)
    bob_run = start_run(BOB)
    execute_run(Run(bob_run.directory))
    bob_run.rename("Bob's")
    bob_run.write_notes("secret")
    assert ann_run.name == "kmeans on blobs"
    assert ann_run.notes == ""

    ANN.delete_run(ann_run)
    assert not ANN.list_user_runs()
    (remaining_run,) = ClassroomWorkspace("bob").list_user_runs()
    assert remaining_run.name == "Bob's"
    assert remaining_run.get_status().is_done


def test_training_stops_when_the_last_user_stops_it():
    ann_run = start_run(ANN)
    bob_run = start_run(BOB)
    ANN.delete_run(ann_run)
    bob_run.request_stop()
    assert Run(bob_run.directory).get_status().state == JobState.STOPPED
    assert start_run(CYD).get_status().state == JobState.QUEUED


def test_server_run_is_shared_without_its_name():
    server_run = create_finished_run()
    server_run.rename("private")
    run = start_run(ANN)
    assert run.directory == server_run.directory
    assert run.name == "kmeans on blobs"
    ANN.delete_run(run)
    assert server_run.get_status().is_done


def test_server_run_that_contains_a_path_is_not_shared(tmp_path):
    path = shutil.copy(ASSETS_DIRECTORY / "data" / "digits.npz", tmp_path / "copy.npz")
    server_run = create_finished_run("kmeans", path, max_samples=30)
    run = start_run(ANN, "digits", max_samples=30)
    assert run.info.reuse_key is not None
    assert run.info.reuse_key == server_run.info.reuse_key
    assert run.directory != server_run.directory


def test_finished_run_lookup_is_confined_to_the_users_store():
    server_run = copy_fixture_run("format-1-kmeans")
    ANN.runs_directory.mkdir(parents=True)
    assert LocalWorkspace().get_finished_run(server_run.id) == server_run
    assert ANN.get_finished_run(server_run.id) is None
    assert ANN.get_finished_run(str(server_run.directory)) is None


def test_equal_uploads_and_their_runs_are_private():
    ann_run = start_private_run(ANN)
    bob_run = start_private_run(BOB)
    ANN.delete_run(ann_run)
    ANN.delete_upload(*ANN.list_uploads().values())
    assert not ANN.list_uploads()
    assert not CYD.list_uploads()
    assert len(BOB.list_uploads()) == 1
    assert BOB.list_user_runs() == [bob_run]
    assert bob_run.config.dataset_source == "./points.csv"


def test_queue_is_round_robin_before_and_after_a_restart():
    ann_runs = [start_run(ANN, seed=seed) for seed in range(3)]
    bob_runs = [start_run(BOB, seed=seed) for seed in (10, 11)]
    execute_run(Run(ann_runs[0].directory))
    cyd_run = start_run(CYD, seed=20)
    expected_order = [bob_runs[0], cyd_run, ann_runs[1], bob_runs[1], ann_runs[2]]
    assert get_queue_positions(expected_order) == [0, 1, 2, 3, 4]

    close_run_queues()
    resume_classroom_queue()
    expected_order = [ann_runs[1], bob_runs[0], cyd_run, ann_runs[2], bob_runs[1]]
    assert get_queue_positions(expected_order) == [0, 1, 2, 3, 4]


@pytest.mark.slow
def test_page_shows_the_queue_position():
    start_run(ANN, seed=1)
    start_run(BOB, seed=2)
    app = open_page(Page.EXPLORE, workspace=CYD, run=start_run(CYD).id)
    assert "position 2" in app.get("progress")[0].proto.text


def test_sample_count_is_limited(tmp_path):
    np.save(tmp_path / "points.npy", np.arange(10_001.0)[:, None])
    with pytest.raises(InputError, match="10,000 samples"):
        start_run(ANN, tmp_path / "points.npy")
    assert not ANN.list_user_runs()


@pytest.mark.parametrize(
    ("dataset_source", "method", "options", "message"),
    [
        ("blobs", "kmeans", {"n_clusters": 101}, "100 clusters"),
        ("mnist-test", "dual-ae", {"preset": "paper"}, "allows 5 min"),
        ("digits", "alexnet-dpc", {"overrides": {"weights": __file__}}, "cannot use files"),
        ("digits", "auto", {"overrides": {"backbone": "resnet18"}}, "cannot use files"),
    ],
    ids=["clusters", "duration", "server file", "backbone"],
)
def test_forbidden_configuration_is_rejected(dataset_source, method, options, message):
    with pytest.raises(InputError, match=message):
        start_run(ANN, dataset_source, method, **options)
    assert not ANN.list_user_runs()


def test_uncompressed_upload_size_is_limited():
    file = io.BytesIO()
    np.savez_compressed(file, images=np.zeros((101, 1000, 1000), np.uint8))
    with pytest.raises(InputError, match="100 MB uncompressed"):
        ANN.save_upload([("small.npz", file.getvalue())])
    assert not ANN.list_uploads()


def test_active_run_count_is_limited():
    for seed in range(6):
        start_run(ANN, seed=seed)
    with pytest.raises(InputError, match="6 runs in the queue"):
        start_run(ANN, seed=6)


def test_workspace_size_is_limited(monkeypatch):
    monkeypatch.setattr(quotas, "MAX_WORKSPACE_MB", 1e-5)
    with pytest.raises(InputError, match="for each user"):
        BOB.save_upload(POINT_FILES)


def test_sample_count_of_an_imported_run_is_limited(monkeypatch):
    archive = io.BytesIO()
    write_archive(copy_fixture_run("format-1-kmeans"), archive)
    monkeypatch.setattr(quotas, "MAX_SAMPLES", 39)
    with pytest.raises(InputError, match="40 samples"):
        ANN.import_run(archive)
    assert not ANN.list_user_runs()


def test_oldest_unreferenced_runs_are_evicted(monkeypatch):
    monkeypatch.setattr(quotas, "MAX_UNREFERENCED_RUNS", 1)
    runs = [start_run(ANN, seed=seed) for seed in range(2)]
    for run in runs:
        ANN.delete_run(run)
    start_run(ANN, seed=2)
    assert sum(run.directory.exists() for run in runs) == 1


def test_lessons_directory_is_redacted(tmp_path):
    lessons_directory = tmp_path.parents[-1] / "course" / "lessons"
    workspace = ClassroomWorkspace("ann", lessons_directory)
    assert workspace.redact_paths(f"See {lessons_directory / '1.md'}") == "See …/1.md"


@pytest.mark.slow
def test_no_page_reveals_a_path_or_another_users_run(home_directory):
    create_finished_run().rename("private")
    start_run(BOB, seed=1).rename("private")
    finished_run = execute_run(start_private_run(ANN))
    failed_run = Run(start_run(ANN, seed=2).directory)
    reason = f"The worker crashed; see {failed_run.log_file}."
    failed_run.finalize_if_orphaned(FailureType.CRASHED, reason)
    ANN.save_upload([("invalid.npz", b"x")])

    requests = [
        *((page, {}) for page in Page),
        *((Page.TRAIN, {"data": source}) for source in ("yale", str(home_directory), "dropped")),
        *((Page.TRAIN, {"data": "dropped", "upload": name}) for name in ANN.list_uploads()),
        *((Page.EXPLORE, {"run": finished_run.id, "tab": tab}) for tab in ("export", "this run")),
        (Page.EXPLORE, {"run": failed_run.id}),
        (Page.COMPARE, {"runs": f"{finished_run.id},example-auto"}),
    ]
    for page, query in requests:
        app = open_page(page, query, workspace=ANN)
        text = " ".join(str(getattr(element, "proto", "")) for element in app.main)
        text = text.replace("\\", "") + " ".join(table.value.to_csv() for table in app.dataframe)
        assert str(home_directory.parent) not in text, (page, query)
        assert "private" not in text, (page, query)
        for text_input in app.text_input:
            assert "Path" not in text_input.label
            assert "CSV" not in text_input.label


@pytest.mark.usefixtures("format_1_classroom")
def test_format_1_references_and_private_runs_open():
    private_run, queued_run, shared_run = ANN.list_user_runs()
    assert len(load_result(private_run).cluster_labels) == 4
    assert len(load_result(shared_run).cluster_labels) == 20
    assert queued_run.get_status().state == JobState.QUEUED
    assert shared_run.name == "Homework 1"
    assert shared_run.notes == "Two clusters."
    assert get_states(BOB.list_user_runs()) == [JobState.STOPPED, JobState.DONE]
    assert BOB.list_user_runs()[1].name == "kmeans on digits"


@pytest.mark.usefixtures("format_1_classroom")
def test_format_1_upload_keeps_its_id():
    (upload,) = ANN.list_uploads().values()
    assert ANN.save_upload(POINT_FILES) == upload


@pytest.mark.slow
@pytest.mark.usefixtures("format_1_classroom")
@pytest.mark.usefixtures("in_process_worker")
def test_run_queued_in_format_1_is_trained_after_a_restart():
    resume_classroom_queue()
    get_run_queue().run_until_empty()
    run = ANN.list_user_runs()[1]
    assert run.get_status().is_done
    assert run.summary.n_clusters == 3
