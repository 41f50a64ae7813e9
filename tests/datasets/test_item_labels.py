"""The labels file of `clusterlab refine`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from clustering import InputError, load
from clustering.datasets.readers.tables.item_labels import convert_item_labels, read_item_labels

NAMES = ["a/1.png", "a/x.png", "b/x.png", "b/é.png"]


@pytest.fixture
def read_labels(tmp_path):
    def read_text(text, names=NAMES):
        path = tmp_path / "labels.csv"
        path.write_bytes(text.encode())
        dataset = replace(load("blobs", 4), names=np.array(names))
        return read_item_labels(path, dataset).labels

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        "item,label\na/1.png,1\nb/é.png,20\n",
        "\ufeffItem;Label\r\na\\1.png;1\r\nb\\é.png;20\r\n;\r\n",
        "label\titem\n 1 \t./a/1.png\n20\tC:\\photos\\b\\e\u0301.PNG\n",
        ",item,label\n0,a/1.png,1.0\n1,a/x.png,\n2,b/é.png,20.0\n",
        "item,label\na/1.png,1\na/1.png,1\nb/x.png,NA\ngone.png,\nb/é.png,20\n",
        "file,note,class\n1.png,blurred,1\né.png,,20\n",
        "image,animal\n1.png,1\né.png,20\n",
        ",0\na/1.png,1\nb/é.png,20\n",
        "a/1.png,1\nb/é.png,20\n",
    ],
)
def test_file_as_people_save_it_gives_the_same_labels(read_labels, text):
    assert read_labels(text) == {0: "1", 3: "20"}


@pytest.mark.parametrize("text", ["item,label\n3,1\n", "3,1\n", "item;label\n3.0;1\n"])
def test_numbered_items_with_numeric_labels(read_labels, text):
    assert read_labels(text, names=[1, 3, 5, 7]) == {1: "1"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,label\na/1.png,cat\nc.png,dog\n", r"'c.png' \(line 3 of labels.csv\) is not in"),
        ("c.png,dog\na/1.png,cat\n", "'c.png'"),
        ("item,label\na/1.png,cat\n1.png,dog\n", "'1.png' has two labels, 'cat' and 'dog'"),
        ("item,label\nx.png,cat\n", "'x.png' .* matches both"),
        ("item,label\na/1.png,cat\n,dog\n", "line 3"),
        ("item,label\na/1.png,\n", "has no labels"),
        ("item,label,note\na/1.png,,blurred\n", "has no labels"),
        ("item,label\n", "has no labels"),
        ("item,note\na/1.png,NA\n", "No item"),
        ("item,color,size\na/1.png,red,big\n", "name one of them label"),
    ],
)
def test_invalid_file_is_rejected_with_its_cause(read_labels, text, message):
    with pytest.raises(InputError, match=message):
        read_labels(text)


def test_series_with_missing_values_is_read_like_a_file():
    dataset = replace(load("blobs", 4), names=np.arange(4))
    series = pd.Series([2, None, 5], index=[3, 1, 0])
    assert convert_item_labels(series, dataset).labels == {0: "5", 3: "2"}
