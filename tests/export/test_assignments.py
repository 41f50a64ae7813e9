"""The assignment and detail CSV files."""

from collections import defaultdict

import numpy as np
import pytest

from clustering.export.assignments import format_assignments_csv, format_details_csv
from clustering.runs.result import load_result
from tests.helpers.exports import parse_csv
from tests.helpers.runs import copy_fixture_run, create_finished_run


@pytest.mark.parametrize(
    ("run_name", "expected_header"),
    [
        ("format-1-kmeans", "item,cluster,x,y"),
        ("format-1-ae-cnn", "item,cluster,x,y,split,predicted_class"),
        ("format-1-ae-cnn-unlabeled", "item,cluster,x,y,split,predicted_class"),
    ],
)
def test_assignments_have_documented_columns(run_name, expected_header):
    result = load_result(copy_fixture_run(run_name))

    rows = parse_csv(format_assignments_csv(result))

    assert ",".join(rows[0]) == expected_header
    assert [int(row["cluster"]) for row in rows] == result.cluster_labels.tolist()


def test_details_group_resized_copy_with_its_original(image_directory):
    run = create_finished_run(
        "auto", image_directory, n_clusters=2, overrides={"checks": 0, "features": "gradients"}
    )

    names_by_group = defaultdict(list)
    for row in parse_csv(format_details_csv(load_result(run))):
        if row["duplicate_group"]:
            names_by_group[row["duplicate_group"]].append(row["item"])

    assert ["0 003.png", "./=copy.jpg"] in names_by_group.values()
    assert len(names_by_group) <= 3


def test_details_give_distant_point_highest_outlier_score(tmp_path):
    points = np.concatenate([np.random.default_rng(0).random((200, 2)), [[2, 2]]])
    np.save(tmp_path / "points.npy", points)
    run = create_finished_run("kmeans", tmp_path / "points.npy", n_clusters=2)

    rows = parse_csv(format_details_csv(load_result(run)))

    assert np.argmax([float(row["isolation"]) for row in rows]) == 200


def test_details_have_rounded_outlier_scores():
    rows = parse_csv(format_details_csv(load_result(copy_fixture_run("format-1-kmeans"))))
    assert max(len(row["isolation"].partition(".")[2]) for row in rows) == 2
