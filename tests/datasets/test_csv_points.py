"""CSV files of points, in the dialects that spreadsheets write."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from clustering import InputError, load

SAMPLE_COUNT = 60
CLASSES = np.arange(SAMPLE_COUNT) % 3
POINTS = np.random.default_rng(0).normal(size=(SAMPLE_COUNT, 3)).round(4)


def load_csv(directory, text):
    path = directory / "a.csv"
    path.write_bytes(text.encode())
    return load(path)


@pytest.mark.parametrize(
    "text",
    [
        "x,y,label\n1.5,2,a\n-3,4.25,b\n5,6,a\n",
        "\ufeffx;y;Label\r\n1,5;2;a\r\n-3;4,25;b\r\n;;\r\n5;6;a\r\n\r\n",
        "x\ty\tlabel\n1.5\t2\ta\n-3\t4.25\tb\n5\t6\ta",
        "My points, May\n\nx,y,label\n1.5, 2, a\n\n-3, 4.25, b \n5, 6, a\n",
        "My points,,\nx,y,label\n1.5,2,a\n-3,4.25,b\n5,6,a\n",
        ',x,y,note,label\n0,1.5,2,"one, two",a\n1,-3,4.25,,b\n2,5,6,3rd try,a\n',
        'sample_id,x,y,label,\n7,"1,5",2,a,\n8,-3,"4,25",b,\n9,5,6,a,\n',
        '"x" "y" "label"\n"1" 1.5 2 "a"\n"2" -3 4.25 "b"\n"3" 5 6 "a"\n',
        "# x y label\n1.5  2    a\n-3   4.25 b\n5    6    a\n",
        "sep=;\nx;y;label\n1,500;2;a\n-3;4,25;b\n5;6;a\n",
        "name,x,y,label\nab,1.5,2,a\n12,-3,4.25,b\ncd,5,6,a\n",
        "day,x,y,label\n02.01.2024,1.5,2,a\n03.01.2024,-3,4.25,b\n04.01.2024,5,6,a\n",
        "is_new,version,x,y,label\nTrue,1.2.10,1.5,2,a\n,1.3.0,-3,4.25,b\nFalse,2.0.1,5,6,a\n",
        "class,x,y,label\n7,1.5,2,a\n7,-3,4.25,b\n9,5,6,a\n",
    ],
)
def test_every_dialect_gives_the_same_points(tmp_path, text):
    dataset = load_csv(tmp_path, text)
    assert dataset.values.tolist() == [[1.5, 2], [-3, 4.25], [5, 6]]
    assert dataset.count_classes() == {"a": 2, "b": 1}


def test_id_and_text_columns_become_metadata(tmp_path):
    dataset = load_csv(tmp_path, "id,x,site\n7,1.5,north\n8,2.5,south\n")
    assert dataset.column_names == ["id", "site"]
    assert dataset.columns.tolist() == [["7", "north"], ["8", "south"]]
    assert dataset.notes == [
        "Coordinates: 'x'.",
        "Not coordinates: 'id' (identifiers or counters); 'site' (text).",
    ]


@given(
    points=arrays(
        float, st.tuples(st.integers(2, 9), st.integers(1, 5)), elements=st.floats(-1e9, 1e9)
    ),
    has_header=st.booleans(),
)
def test_points_round_trip_with_or_without_header(tmp_path_factory, points, has_header):
    path = tmp_path_factory.mktemp("csv") / "a.csv"
    header = ",".join(f"f{index}" for index in range(points.shape[1])) if has_header else ""
    np.savetxt(path, points, delimiter=",", header=header, comments="")
    np.testing.assert_array_equal(load(path).values, points)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n\n3,\n", "Line 4 .* no value .* column 'y'"),
        ("x,y\n1,2\n3,NaN\n", "Line 3 .* 'NaN' in column 'y'"),
        ("x,y\n1,2\n3,oops\n", "Line 3 .* 'oops'"),
        ('x,y\n"1,234",2\n3,4\n', "decimal or thousands separator"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "more cells than its header"),
        ("x;y\n1.234;2,5\n3.100;4,5\n", "could be a thousands separator"),
        ("id,x\n1,2\n2,3\nTotal,5\n", "Line 4 .* totals"),
        ("x,y\n", "no numeric column"),
        ("x\n1,5\n2,5\n", "more cells than its header"),
        ("1.5,NA\n2,3\n4,5\n", "Line 1 .* 'NA'"),
        ("x,y\n1,NA\n2,NA\n3,4\n", "Line 2 .* 'NA' in column 'y'"),
        ("x,label,label\n1,a,a\n2,b,c\n", "two 'label' columns that disagree"),
        ('n,v\n1,"[1, 2, 3]"\n2,"[1, 2]"\n', "line 3 .* 'v' has 2 components instead of 3"),
        ("n,v\n1,[1. 2. ... 3.]\n2,[1. 2. ... 4.]\n", "line 2 .* 'v' is abbreviated"),
        ("u,v\n[1 2],[3 4]\n[5 6],[7 8]\n", "column 'u' or 'v' could be the coordinates"),
    ],
)
def test_invalid_or_ambiguous_csv_error_names_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_csv(tmp_path, text)


@pytest.mark.parametrize("cell", ["1,234.5", "1.234,5", "1\xa0234,5", "1'234.5"])
def test_unambiguous_digit_grouping_is_read(tmp_path, cell):
    dataset = load_csv(tmp_path, f"x;y\n{cell};1\n7;2\n")
    assert dataset.values[:, 0].tolist() == [1234.5, 7]


def make_table():
    return pd.DataFrame(POINTS, columns=["a", "b", "c"])


def draw_integers(low, high, shape=SAMPLE_COUNT):
    return np.random.default_rng(1).integers(low, high, shape)


@pytest.mark.parametrize("position", [0, 2, 3])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Unnamed: 0", np.arange(60)),
        ("X", np.arange(1, 61)),
        ("lfd", np.random.default_rng(0).permutation(60) + 1001),
        ("filtered", np.random.default_rng(0).permutation(120)[:60]),
        ("tick", np.arange(60) * 250.0),
        ("restarted", np.arange(60) % 30),
        ("CustomerID", draw_integers(0, 9999)),
        ("ImageNumber", np.arange(60) // 2),
        ("ean", draw_integers(10**12, 10**13)),
        ("cluster", CLASSES),
        ("Sorte", CLASSES + 1.0),
        ("y", CLASSES * 2),
        ("person", np.arange(60) % 15),
        ("target", POINTS[:, 0] * 10),
    ],
)
def test_label_counter_or_identifier_is_not_a_coordinate(tmp_path, name, values, position):
    table = make_table()
    table.insert(position, name, values)
    dataset = load_csv(tmp_path, table.to_csv(index=False))
    np.testing.assert_array_equal(dataset.values, POINTS)
    assert dataset.notes[0] == "Coordinates: 'a', 'b', 'c'."
    assert repr(name) in dataset.notes[1]
    assert dataset.column_names == [name]
    assert dataset.labels is None


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("age", draw_integers(18, 70)),
        ("price", np.sort(draw_integers(100_000, 900_000))),
        ("refractive index", POINTS[:, 0] + 9),
        ("distance_to_cluster", POINTS[:, 0] + 9),
        ("constant", np.ones(60)),
    ],
)
def test_measurement_is_a_coordinate(tmp_path, name, values):
    dataset = load_csv(tmp_path, make_table().assign(**{name: values}).to_csv(index=False))
    assert dataset.coordinate_names == ["a", "b", "c", name]


def test_ratings_are_coordinates_but_a_code_outside_their_series_is_not(tmp_path):
    ratings = draw_integers(1, 6, (SAMPLE_COUNT, 4))
    table = pd.DataFrame(ratings, columns=["taste", "price", "service", "decor"])
    np.testing.assert_array_equal(load_csv(tmp_path, table.to_csv()).values, ratings)
    table = pd.DataFrame(ratings, columns=["q1", "q2", "q3", "q4"]).assign(school=CLASSES)
    np.testing.assert_array_equal(load_csv(tmp_path, table.to_csv()).values, ratings)


@pytest.mark.parametrize("name", ["target", "Species", "class_id"])
def test_secondary_label_column_gives_the_classes(tmp_path, name):
    dataset = load_csv(tmp_path, make_table().assign(**{name: CLASSES * 1.0}).to_csv())
    np.testing.assert_array_equal(dataset.values, POINTS)
    np.testing.assert_array_equal(dataset.labels, CLASSES)
    assert dataset.class_names == ["0", "1", "2"]
    assert f"Labels: column {name!r}." in dataset.notes


def test_labels_are_text_and_missing_markers_are_unlabeled(tmp_path):
    labels = ["01", "1", "1.0", "1.1", "1.10", "NA", "-1", ""]
    dataset = load_csv(tmp_path, "x,label\n" + "".join(f"0.5,{label}\n" for label in labels))
    assert [dataset.get_class_name(index) for index in range(8)] == [*labels[:5], None, None, None]
    assert "'1.1', '1.10'" in dataset.warnings[0]


@pytest.mark.parametrize("header", ["400,410,420", "2019,2020,2021", "0.5,100.5,200.5"])
def test_numeric_header_is_not_a_point(tmp_path, header):
    text = f"{header}\n" + pd.DataFrame(POINTS + 20).to_csv(index=False, header=False)
    dataset = load_csv(tmp_path, text)
    assert len(dataset) == SAMPLE_COUNT
    assert dataset.coordinate_names == header.split(",")


@pytest.mark.parametrize(
    "format_vector",
    [
        lambda vector: str(vector.tolist()),
        lambda vector: str(list(vector)),
        lambda vector: np.array2string(vector, max_line_width=30),
        lambda vector: f"c{tuple(vector.tolist())}",
        lambda vector: ";".join(map(str, vector)),
    ],
)
def test_vector_column_gives_the_coordinates(tmp_path, format_vector):
    vectors = np.tile(POINTS, 2)
    table = pd.DataFrame(
        {"word_count": draw_integers(50, 500), "embedding": list(map(format_vector, vectors))}
    )
    dataset = load_csv(tmp_path, table.to_csv(index=False))
    np.testing.assert_array_equal(dataset.values, vectors)
    assert "'embedding[0]'" in dataset.notes[0]
    assert dataset.column_names == ["word_count"]


def test_split_and_object_columns_are_used(tmp_path):
    text = "x,split,object_id\n0.5,train,p\n1.5,val,p\n2.5,test,\n3.5,test,\n"
    dataset = load_csv(tmp_path, text)
    assert dataset.split.tolist() == [0, 0, 1, 1]
    assert dataset.object_id.tolist() == [0, 0, 1, 2]
    assert "Split: column 'split' (2 training and 2 test samples)." in dataset.notes


def test_coordinates_are_selected_by_name(tmp_path):
    table = make_table().assign(count=np.arange(SAMPLE_COUNT))
    dataset = load_csv(tmp_path, table.to_csv(index=False))
    selected = dataset.select_coordinates(["c", "count", "a"])
    np.testing.assert_array_equal(selected.values, table[["c", "count", "a"]])
    with pytest.raises(InputError, match="no numeric column 'd'"):
        dataset.select_coordinates(["a", "b", "d"])


def load_measurements_with(tmp_path, **columns):
    """Load 60 rows of four continuous measurements, followed by `columns`."""
    measurements = np.random.default_rng(0).normal(size=(60, 4))
    table = pd.DataFrame(measurements, columns=["mass", "length", "width", "depth"])
    table.assign(**columns).to_csv(tmp_path / "table.csv", index=False)
    return load(tmp_path / "table.csv")


@pytest.mark.parametrize(
    ("names", "minimum", "maximum"),
    [(["copy_number"], 0, 50), (["revenue"], 10**6, 10**7), (["Q1", "Q2", "Q3"], 1, 6)],
)
def test_integer_measurements_are_coordinates(tmp_path, names, minimum, maximum):
    generator = np.random.default_rng(1)
    columns = {name: generator.integers(minimum, maximum, size=60) for name in names}
    assert load_measurements_with(tmp_path, **columns).coordinate_names[4:] == names


@pytest.mark.parametrize("name", ["Respondent", "order_number"])
def test_sparse_identifier_is_recognized_by_its_name(tmp_path, name):
    identifiers = np.random.default_rng(1).choice(5000, size=60, replace=False)
    assert name not in load_measurements_with(tmp_path, **{name: identifiers}).coordinate_names


def test_column_that_decides_all_distances_is_named_in_a_warning(tmp_path):
    assert not load_measurements_with(tmp_path).warnings
    spending = 100 * np.random.default_rng(1).normal(size=60)
    [warning] = load_measurements_with(tmp_path, spending=spending).warnings
    assert "'spending' has over 95% of the variance" in warning


def test_unquoted_row_names_without_a_header_cell_are_not_coordinates(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 3)), columns=list("abc"))
    table.to_csv(tmp_path / "table.csv", index_label=False)
    np.testing.assert_allclose(load(tmp_path / "table.csv").values, table)
