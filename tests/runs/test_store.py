"""Listing, finding and deleting runs, including corrupt ones."""

import errno
import json

import pytest

from clustering import InputError
from clustering.exceptions import CorruptRunError
from clustering.runs import store
from clustering.runs.artifact_store import load_artifacts
from clustering.runs.run import summarize_run
from clustering.runs.store import delete_run, find_finished_run, list_runs
from tests.helpers.runs import copy_fixture_run, create_queued_run


@pytest.mark.parametrize(
    "file_name",
    ["run.json", "status.json", "summary.json", "items.npz", "result.npz", "graph.npz"],
)
@pytest.mark.parametrize("content", [None, b"", b"[1]"])
def test_corrupt_run_is_listed_and_can_be_deleted(file_name, content):
    corrupt_run = copy_fixture_run("format-1-kmeans", "1")
    intact_run = copy_fixture_run("format-1-kmeans", "2")
    if content is None:
        (corrupt_run.directory / file_name).unlink()
    else:
        (corrupt_run.directory / file_name).write_bytes(content)

    summaries = [summarize_run(run) for run in list_runs()]
    assert [summary["state"] for summary in summaries] == ["done", "damaged"]
    assert file_name in summaries[1]["reason"]
    delete_run(corrupt_run)
    assert list_runs() == [intact_run]


@pytest.mark.parametrize("file_name", ["weights.safetensors", "tiles.npz", "playback.npz"])
def test_corrupt_optional_file_is_named_in_the_error(file_name):
    run = copy_fixture_run("format-1-osg-dbn")
    (run.directory / file_name).write_bytes(b"truncated")
    with pytest.raises(CorruptRunError, match=file_name):
        load_artifacts(run)


def test_newer_format_is_reported():
    run = copy_fixture_run("format-1-kmeans")
    (run.directory / "run.json").write_text(json.dumps({"format": 99}))
    assert "newer ClusterLab" in run.get_status().reason


@pytest.mark.parametrize("query", ["2020-abc", "2020", "abc", "Homework", "latest"])
def test_run_is_found_by_id_prefix_suffix_name_or_recency(query):
    copy_fixture_run("format-1-kmeans", "2019-xyz")
    run = copy_fixture_run("format-1-kmeans", "2020-abc")
    run.rename("Homework")
    assert find_finished_run(query) == run


@pytest.mark.parametrize(("query", "message"), [("20", "2 runs match"), ("", "No runs match")])
def test_ambiguous_or_empty_query_is_rejected(query, message):
    copy_fixture_run("format-1-kmeans", "2019")
    copy_fixture_run("format-1-kmeans", "2020")
    with pytest.raises(InputError, match=message):
        find_finished_run(query)


def test_name_takes_precedence_over_part_of_an_id():
    copy_fixture_run("format-1-kmeans", "2020-abc")
    run = copy_fixture_run("format-1-kmeans", "2019-xyz")
    run.rename("2020")
    assert find_finished_run("2020") == run


def test_latest_does_not_skip_a_failed_run():
    copy_fixture_run("format-1-kmeans")
    run = create_queued_run()
    run.finalize_if_orphaned()
    with pytest.raises(InputError, match=f"{run.id}.* is failed"):
        find_finished_run("latest")


def test_refused_deletion_is_explained(monkeypatch):
    def refuse_removal(path):
        raise PermissionError(errno.EACCES, "Access is denied")

    monkeypatch.setattr(store, "remove_directory_atomic", refuse_removal)
    with pytest.raises(InputError, match=r"cannot be deleted \(Access is denied\)"):
        delete_run(copy_fixture_run("format-1-kmeans"))


def test_unfinished_run_has_no_result():
    with pytest.raises(InputError, match="is queued"):
        find_finished_run(create_queued_run().id)
