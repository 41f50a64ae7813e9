"""A table gives the same samples and labels in any ordinary form, row order and column order."""

import csv

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from clustering import load

SAMPLE_COUNT = 24
SEEDS = range(6)

# The arguments of DataFrame.to_csv that reproduce each program's output.
FORMS = {
    "pandas": {},
    "pandas without index": {"index": False},
    "pandas tsv": {"sep": "\t"},
    "Excel": {"index": False, "encoding": "utf-8-sig", "lineterminator": "\r\n"},
    "German Excel": {"index": False, "sep": ";", "decimal": ",", "lineterminator": "\r\n"},
    "R write.csv": {"quoting": csv.QUOTE_NONNUMERIC, "na_rep": "NA"},
    "R write.csv2": {"sep": ";", "decimal": ",", "na_rep": "NA"},
    "R write.table": {
        "sep": " ",
        "quoting": csv.QUOTE_NONNUMERIC,
        "na_rep": "NA",
        "index_label": False,
    },
}


def make_labels(rng):
    class_names = np.array(["café", "green leaf", "a, b; c", "01", None], dtype=object)
    return rng.permutation(np.resize(class_names, SAMPLE_COUNT)).tolist()


def write_shuffled(table, path, form, rng):
    shuffled = table.iloc[rng.permutation(len(table)), rng.permutation(len(table.columns))]
    if form.startswith("R"):
        shuffled = shuffled.set_axis([str(index + 1) for index in range(len(table))])
    elif rng.random() < 0.5:
        shuffled = shuffled.reset_index(drop=True)
    shuffled.to_csv(path, **FORMS[form])


def list_class_names(dataset):
    return [dataset.get_class_name(index) for index in range(len(dataset))]


@pytest.mark.parametrize("form", FORMS)
def test_points_table_is_invariant(tmp_path, form):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        points = np.column_stack(
            [rng.normal(size=(SAMPLE_COUNT, 2)).round(4), rng.integers(20, 90, SAMPLE_COUNT)]
        )
        names = ["width", "height (cm)", "age"]
        labels = make_labels(rng)
        table = pd.DataFrame(points, columns=names).assign(
            label=labels,
            position=np.arange(SAMPLE_COUNT) + 100,
            sort=np.arange(SAMPLE_COUNT) % 3,
            site=rng.choice(["north", "south"], SAMPLE_COUNT),
        )
        write_shuffled(table, tmp_path / "points.csv", form, rng)

        dataset = load(tmp_path / "points.csv")
        assert sorted(dataset.coordinate_names) == sorted(names)
        dataset = dataset.take(np.argsort(dataset.get_columns()["position"]))
        np.testing.assert_array_equal(dataset.select_coordinates(names).values, points)
        assert list_class_names(dataset) == labels


@pytest.mark.parametrize("form", FORMS)
def test_labels_table_is_invariant(tmp_path, form):
    # The stems are numbers, so a row index matches them too.
    file_names = sorted(f"{index + 1}.png" for index in range(SAMPLE_COUNT))
    (tmp_path / "images").mkdir()
    for index, name in enumerate(file_names):
        Image.new("L", (4, 4), index).save(tmp_path / "images" / name)

    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        labels = make_labels(rng)
        is_test = rng.permutation(SAMPLE_COUNT) < 8
        table = pd.DataFrame(
            {
                "file": file_names,
                "id": rng.permutation(SAMPLE_COUNT) + 1,
                "label": labels,
                "split": np.where(is_test, "test", "train"),
            }
        )
        write_shuffled(table, tmp_path / "table.csv", form, rng)

        dataset = load(tmp_path / "images", labels=tmp_path / "table.csv")
        order = [dataset.names.tolist().index(name) for name in file_names]
        dataset = dataset.take(np.array(order))
        assert list_class_names(dataset) == labels
        np.testing.assert_array_equal(dataset.split, is_test)
