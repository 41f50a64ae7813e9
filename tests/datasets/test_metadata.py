"""Labels and metadata columns from a CSV file."""

import shutil
import unicodedata

import numpy as np
import pytest
from PIL import Image

from clustering import InputError, load
from tests.helpers.images import GRAYSCALE_IMAGES


@pytest.mark.parametrize("is_among_images", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "file,plate,label\nwrapper/café/0.png,007,a\nwrapper/dog/5.png,1.50,b\n",
        "\ufeffMy plates;;\r\n\r\nplate;Label;name\r\n"
        "1.50;b;5.PNG\r\n;;\r\n007;a;0.png\r\nx;y;missing.png\r\n",
        "id,plate,label\n0,007,a\n5,1.50,b\n",
        unicodedata.normalize(
            "NFD", "path,plate,label\nC:\\me\\wrapper\\café\\0.png,007,a\ndog\\5.png,1.50,b\n"
        ),
    ],
)
def test_csv_provides_labels_and_columns_by_file_name(image_directory, text, is_among_images):
    if is_among_images:
        (image_directory / "Labels.csv").write_bytes(text.encode())
        dataset = load(image_directory)
    else:
        labels_path = image_directory.parent / "plates.csv"
        labels_path.write_bytes(text.encode())
        dataset = load(image_directory, labels=labels_path)

    class_names = [dataset.get_class_name(index) for index in range(6)]
    assert class_names == ["a", None, None, None, None, "b"]
    assert dataset.get_columns()["plate"].tolist() == ["007", "", "", "", "", "1.50"]
    assert "2 of the 6" in dataset.notes[-2]
    assert not dataset.skipped


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,label\n0.png,a\n", "matches both 'other/0.png' and"),
        ("file,label\n1.png,a\n1.png,b\n", "Line 3 .* and line 2 disagree"),
        ("file,label\nx.png,a\n", "No column .* matches the file names"),
        ('file,label,note\n1.png,a,"big\n2.png,b,x\n3.png,a,12"\n', "Line 2 .* opens a quote"),
        ("file,label\n1.png,a\n2.png,a\n3.jpg,b\n", "'3.jpg' .*3.png' has no row"),
        ("file,label\n1.png,a\nx.png,a\ny.png,b\n", "only 1 samples have a row"),
    ],
)
def test_ambiguous_csv_error_names_the_cause(image_directory, text, message):
    (image_directory / "other").mkdir()
    shutil.copy(image_directory / "wrapper/café/0.png", image_directory / "other")
    (image_directory / "labels.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        load(image_directory)


def write_images(directory, names):
    for name, image in zip(names, GRAYSCALE_IMAGES, strict=False):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(directory / name)
    return directory


def load_with_table(source, text):
    labels_path = source.parent / "table.csv"
    labels_path.write_bytes(text.encode())
    return load(source, labels=labels_path)


def list_class_names(dataset):
    return [dataset.get_class_name(index) for index in range(len(dataset))]


@pytest.fixture
def numbered_directory(tmp_path):
    return write_images(tmp_path / "numbered", ["01.png", "02.png", "03.png"])


@pytest.fixture
def array_path(tmp_path):
    np.save(tmp_path / "points.npy", np.eye(3))
    return tmp_path / "points.npy"


@pytest.mark.parametrize(
    ("text", "key_name"),
    [
        ('"","file","label"\n"1","03.png","c"\n"2","01.png","a"\n"3","02.png","b"\n', "file"),
        ("id,file,label\n1,03.png,c\n2,01.png,a\n3,02.png,b\n", "file"),
        (",image,label\n1,3,c\n2,1,a\n3,2,b\n", "image"),
        ("copy_of,image,label\n,03,c\n02.png,01,a\n,02,b\n", "image"),
        ("file,category,tags\n03.png,c,p;q\n01.png,a,p;r\n02.png,b,q;r\n", "file"),
        ('file,label,note\n03.png,c,"two\nlines, here"\n01.png,a,\n02.png,b,\n', "file"),
        ("03.png,c\n01.png,a\n02.png,b\n", "column 1"),
    ],
)
def test_most_specific_column_is_the_key(numbered_directory, text, key_name):
    dataset = load_with_table(numbered_directory, text)
    assert list_class_names(dataset) == ["a", "b", "c"]
    assert any(f"joined on {key_name!r}" in note for note in dataset.notes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,image,label\n1,3,c\n2,1,a\n3,2,b\n", "'id' and 'image' .* both identify"),
        ("a,b,label\n01.png,02.png,x\n02.png,01.png,y\n", "'a' and 'b' .* both identify"),
        ("id,label\n0,a\n1,b\n2,c\n", "'0' in the key column 'id' matches no sample"),
        ("id,file,label\n1,03.jpg,c\n2,01.jpg,a\n3,02.jpg,b\n", "'id' only counts the rows"),
        ("file,label\n00.png,a\n01.png,b\n02.png,c\n", "numbering is not shifted"),
        (",label\n1,c\n2,a\n3,b\n", "No column"),
    ],
)
def test_inexact_join_to_numbered_files_is_rejected(numbered_directory, text, message):
    with pytest.raises(InputError, match=message):
        load_with_table(numbered_directory, text)


def test_array_is_joined_by_index_and_not_by_r_row_names(array_path):
    dataset = load_with_table(array_path, ",index,label\n1,2,c\n2,0,a\n3,1,b\n")
    assert list_class_names(dataset) == ["a", "b", "c"]
    with pytest.raises(InputError, match="number the rows from 0 to 2"):
        load_with_table(array_path, ",label\n1,a\n2,b\n3,c\n")
    with pytest.raises(InputError, match="No column"):
        load_with_table(array_path, "label\n2\n0\n1\n")


def test_points_are_joined_by_their_own_identifier(tmp_path):
    (tmp_path / "points.csv").write_text("id,x,site\n2,0.5,p\n0,1.5,q\n1,2.5,p\n")
    dataset = load_with_table(tmp_path / "points.csv", "id,label\n0,b\n1,c\n2,a\n")
    assert list_class_names(dataset) == ["a", "b", "c"]
    assert dataset.column_names == ["id", "site"]
    with pytest.raises(InputError, match=r"'sample' .* matches the samples in two ways"):
        load_with_table(tmp_path / "points.csv", "sample,label\n0,b\n1,c\n2,a\n")


def test_row_indices_of_two_tables_do_not_override_a_named_key(tmp_path):
    (tmp_path / "points.csv").write_text(",x,name\n0,0.5,p\n1,1.5,q\n2,2.5,r\n")
    dataset = load_with_table(tmp_path / "points.csv", ",sample,label\n0,r,c\n1,p,a\n2,q,b\n")
    assert list_class_names(dataset) == ["a", "b", "c"]
    with pytest.raises(InputError, match="both identify"):
        load_with_table(tmp_path / "points.csv", ",row,label\n0,2,c\n1,0,a\n2,1,b\n")


def test_each_metadata_file_applies_to_its_directory(tmp_path):
    directory = write_images(tmp_path / "set", ["test/0.png", "train/0.png", "train/1.png"])
    (directory / "test/metadata.csv").write_text("file_name,label\n0.png,a\n")
    (directory / "train/metadata.csv").write_text("Label,file_name\nb,0.png\na,1.png\n")
    dataset = load(directory)
    assert list_class_names(dataset) == ["a", "b", "a"]
    assert dataset.split.tolist() == [1, 0, 0]
    assert not dataset.skipped

    (directory / "labels.csv").write_text("file,label\ntrain/0.png,c\n")
    with pytest.raises(InputError, match=r"disagree on column 'Label' of 'train/0\.png'"):
        load(directory)


def test_split_and_object_columns_are_used(numbered_directory):
    text = "file,Set,ObjectID\n01.png,train,p\n02.png,Test,q\n03.png,train,p\n"
    dataset = load_with_table(numbered_directory, text)
    assert dataset.split.tolist() == [0, 1, 0]
    assert dataset.object_id.tolist() == [0, 1, 0]
    assert any("No column of the table gives labels" in note for note in dataset.warnings)


def test_unknown_split_value_is_named_in_a_warning(numbered_directory):
    dataset = load_with_table(
        numbered_directory, "file,label,split\n01.png,a,Train.\n02.png,b,f2\n"
    )
    assert "split contains 'f2'" in dataset.warnings[-1]


def test_spaces_in_labels_are_folded_and_similar_classes_are_reported(numbered_directory):
    text = "file,label\n01.png,green leaf\n02.png,green\xa0 leaf\n03.png,Green leaf\n"
    dataset = load_with_table(numbered_directory, text)
    assert dataset.count_classes() == {"Green leaf": 1, "green leaf": 2}
    assert "'Green leaf', 'green leaf'" in dataset.warnings[0]


def test_long_cell_does_not_pad_the_other_cells(tmp_path):
    np.save(tmp_path / "points.npy", np.zeros((1000, 2)))
    rows = "".join(f"{index},{'x' * (5 if index else 2000)},p\n" for index in range(1000))
    dataset = load_with_table(tmp_path / "points.npy", f"row,caption,plate\n{rows}")
    assert dataset.columns.nbytes < 5 * len(rows)

    with (tmp_path / "stored.npz").open("wb") as file:
        dataset.save(file, compress=False)
    assert (tmp_path / "stored.npz").stat().st_size < 10 * len(rows)
    with np.load(tmp_path / "stored.npz", allow_pickle=False) as arrays:
        restored = type(dataset).from_stored_arrays(arrays)
    assert restored.columns.tolist() == dataset.columns.tolist()
    assert restored.fingerprint == dataset.fingerprint


def test_catalog_pattern_gives_object_ids(tmp_path, monkeypatch):
    monkeypatch.setenv("CLUSTERLAB_DATA", str(tmp_path))
    names = ["apple/apple1-000-000.png", "apple/apple1-022-090.png", "cup/cup10-000-000.png"]
    write_images(tmp_path / "eth80", names)
    assert load("eth80").object_id.tolist() == [0, 0, 1]
