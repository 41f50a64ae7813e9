"""Storing uploaded files."""

import io
from zipfile import ZipFile

import pytest
from PIL import Image

from clustering import InputError, load
from clustering.workspaces.uploads import list_uploads, save_upload


@pytest.fixture
def png_bytes():
    file = io.BytesIO()
    Image.linear_gradient("L").save(file, "PNG")
    return file.getvalue()


def test_file_names_cannot_leave_the_uploads_directory(png_bytes, home_directory):
    files = [
        ("../../../../a.png", png_bytes),
        ("a.png", png_bytes),
        ("any name.csv", b"file,label\na.png,x\n"),
    ]
    upload = save_upload(files, home_directory)
    assert home_directory in upload.dataset_path.parents
    dataset = load(upload.dataset_path, labels=upload.labels_path)
    assert dataset.names.tolist() == ["a (2).png", "a.png"]
    assert dataset.count_classes() == {"x": 1}


def test_zip_entries_are_not_extracted(png_bytes, home_directory, tmp_path):
    file = io.BytesIO()
    with ZipFile(file, "w") as archive:
        archive.writestr("../outside.png", png_bytes)
    upload = save_upload([("images.zip", file.getvalue())], home_directory)
    assert load(upload.dataset_path).names.tolist() == ["../outside.png"]
    assert not list(tmp_path.rglob("outside.png"))


def test_equal_uploads_are_stored_once(home_directory):
    upload = save_upload([("points.csv", b"1,2\n")], home_directory)
    save_upload([("points.csv", b"1,2\n")], home_directory)
    assert list_uploads(home_directory) == {upload.id: upload}
    assert upload.title == "points.csv"
    assert upload.labels_path is None


@pytest.mark.parametrize("other_names", [["b.png"], ["b.npz"], ["b.csv", "c.csv"]], ids=str)
def test_dataset_file_is_accepted_only_alone_or_with_one_table(other_names, home_directory):
    with pytest.raises(InputError, match="whole dataset"):
        save_upload([(name, b"") for name in ["a.npz", *other_names]], home_directory)
