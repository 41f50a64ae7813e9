"""Joining the user's embeddings to images."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest

from clustering import ImageSet, InputError, attach_embeddings, load
from tests.helpers.images import GRAYSCALE_IMAGES, write_class_directories

NAMES = [f"wrapper/{'café' if index < 4 else 'dog'}/{index}.png" for index in range(6)]
VECTORS = np.random.default_rng(1).normal(size=(6, 4)).round(3)
SHUFFLED = [4, 0, 5, 2, 1, 3]


@pytest.fixture
def image_directory(tmp_path):
    return write_class_directories(tmp_path / "images")


def make_frame(names=NAMES, vectors=VECTORS):
    return pd.DataFrame(vectors, index=pd.Index(names, name="file"))


def write_csv(tmp_path, frame, **options):
    path = tmp_path / "vectors.csv"
    frame.to_csv(path, **options)
    return path


def write_npz(tmp_path, **arrays):
    np.savez(tmp_path / "vectors.npz", **arrays)
    return tmp_path / "vectors.npz"


def write_npy(tmp_path, array):
    np.save(tmp_path / "vectors.npy", array)
    return tmp_path / "vectors.npy"


SHUFFLED_FRAME = make_frame().iloc[SHUFFLED]
STEM_FRAME = make_frame(range(6)).iloc[SHUFFLED]
WRITERS = {
    "npy": lambda path: write_npy(path, VECTORS),
    "npy with unit axes": lambda path: write_npy(path, VECTORS[:, :, None, None]),
    "npz in input order": lambda path: write_npz(path, x=VECTORS, labels=list("aaaabb")),
    "npz with names": lambda path: write_npz(
        path, x=VECTORS[SHUFFLED], files=np.array(NAMES)[SHUFFLED], y=range(6), model="vit"
    ),
    "npz with byte names": lambda path: write_npz(
        path, x=VECTORS[SHUFFLED], files=np.strings.encode(NAMES)[SHUFFLED]
    ),
    "npz by name": lambda path: write_npz(path, **{NAMES[i]: VECTORS[[i]] for i in SHUFFLED}),
    "csv": lambda path: write_csv(path, SHUFFLED_FRAME),
    "csv without header": lambda path: write_csv(path, SHUFFLED_FRAME, header=False),
    "csv with decimal commas": lambda path: write_csv(path, SHUFFLED_FRAME, sep=";", decimal=","),
    "csv with row index": lambda path: write_csv(path, SHUFFLED_FRAME.reset_index()),
    "csv with labels": lambda path: write_csv(path, SHUFFLED_FRAME.assign(label=[1, 0] * 3)),
    "csv with numeric stems": lambda path: write_csv(path, STEM_FRAME),
    "csv with absolute paths": lambda path: write_csv(
        path, SHUFFLED_FRAME.rename(index=lambda name: "C:\\data\\" + name.replace("/", "\\"))
    ),
    "csv with vector column": lambda path: write_csv(
        path, pd.DataFrame({"v": VECTORS.tolist(), "file": NAMES}).iloc[SHUFFLED], index=False
    ),
    "array": lambda path: VECTORS,
    "mapping": lambda path: {f"{index}.png": VECTORS[index] for index in SHUFFLED},
    "data frame": lambda path: SHUFFLED_FRAME,
}


@pytest.mark.parametrize("form", WRITERS)
def test_each_form_gives_rows_in_input_order(image_directory, tmp_path, form):
    dataset = load(image_directory, embeddings=WRITERS[form](tmp_path))

    assert dataset.names.tolist() == NAMES
    assert dataset.input_shape == (4,)
    np.testing.assert_allclose(dataset.embeddings, VECTORS)
    assert any("embeddings of 4 dimensions" in note for note in dataset.notes)
    assert str(tmp_path) not in " ".join(dataset.notes)


def test_sample_limit_keeps_rows_aligned(image_directory, tmp_path):
    dataset = load(image_directory, limit=3, seed=2, embeddings=write_npy(tmp_path, VECTORS))

    indices = [NAMES.index(name) for name in dataset.names]
    assert indices != [0, 1, 2]
    np.testing.assert_array_equal(dataset.embeddings, VECTORS[indices])


def test_embeddings_cover_a_slice_or_its_whole_dataset():
    vectors = np.arange(2.0 * len(load("digits"))).reshape(-1, 2)
    for embeddings in (vectors, vectors[10:20], dict(enumerate(vectors))):
        dataset = load("digits[10:20]", embeddings=embeddings)
        np.testing.assert_array_equal(dataset.embeddings, vectors[10:20])


def test_skipped_file_may_have_a_keyed_row_but_no_positional_row(image_directory, tmp_path):
    (image_directory / NAMES[1]).write_bytes(b"corrupt")
    (image_directory / NAMES[2]).with_suffix(".txt").write_text("sidecar")
    expected_vectors = np.delete(VECTORS, 1, axis=0)

    for embeddings in (write_csv(tmp_path, STEM_FRAME), expected_vectors):
        dataset = load(image_directory, embeddings=embeddings)
        np.testing.assert_allclose(dataset.embeddings, expected_vectors)
    with pytest.raises(InputError, match=r"6 rows .* 5 images; skipped .*1\.png"):
        load(image_directory, embeddings=VECTORS)


def test_duplicate_images_keep_their_own_rows(image_directory):
    shutil.copyfile(image_directory / NAMES[0], image_directory / NAMES[1])

    np.testing.assert_array_equal(load(image_directory, embeddings=VECTORS).embeddings, VECTORS)


def test_embeddings_file_among_the_images_is_not_a_skipped_file(image_directory):
    assert load(image_directory, embeddings=write_npy(image_directory, VECTORS)).skipped == []


def test_array_key_that_equals_a_file_name_is_not_a_vector(image_directory, tmp_path):
    (image_directory / "features.txt").write_text("skipped")
    path = write_npz(tmp_path, features=VECTORS, names=NAMES)

    np.testing.assert_array_equal(load(image_directory, embeddings=path).embeddings, VECTORS)


def test_embeddings_are_stored_and_enter_the_fingerprint():
    images = ImageSet.from_array(GRAYSCALE_IMAGES)
    dataset = attach_embeddings(images, VECTORS)
    file = io.BytesIO()
    dataset.save(file, compress=False)
    file.seek(0)

    assert ImageSet.from_stored_arrays(np.load(file)).fingerprint == dataset.fingerprint
    assert attach_embeddings(images, VECTORS[::-1]).fingerprint != dataset.fingerprint


NAN_VECTORS = np.where(np.arange(6)[:, None] == 4, np.nan, VECTORS)
INVALID_WRITERS = {
    r"5 rows in vectors\.npy and 6 images": lambda path: write_npy(path, VECTORS[:5]),
    r"shape \(6,\)": lambda path: write_npy(path, VECTORS[:, 0]),
    r"shape \(6, 2, 2\)": lambda path: write_npy(path, VECTORS.reshape(6, 2, 2)),
    r"real numbers": lambda path: write_npy(path, VECTORS.astype(str)),
    r"dog/4\.png' in vectors\.npy contains NaN": lambda path: write_npy(path, NAN_VECTORS),
    r"without an image: 1, such as '5\.jpg'.*without a row: 1, such as 'wrapper/dog/5\.png'": (
        lambda path: write_csv(path, make_frame([*NAMES[:5], "5.jpg"]))
    ),
    r"5 names in vectors\.csv do not match the 6 images": (
        lambda path: write_csv(path, make_frame().iloc[:5])
    ),
    r"without an image: 1, such as '6'": lambda path: write_csv(path, make_frame(range(1, 7))),
    r"'file' starts with 'a\.png'.*'wrapper/café/0\.png'": (
        lambda path: write_csv(path, make_frame([f"{name}.png" for name in "abcdef"]))
    ),
    r"No column of vectors\.csv": lambda path: write_csv(path, make_frame(), index=False),
    r"two different embeddings": lambda path: write_csv(path, make_frame([*NAMES[:5], "0.png"])),
    r"6 embeddings, but 5 values in 'n'": lambda path: write_npz(path, x=VECTORS, n=NAMES[:5]),
    r"contains 'a', 'b'": lambda path: write_npz(path, a=VECTORS, b=VECTORS),
    r"Python objects": lambda path: write_npz(path, x=VECTORS, n=np.array(NAMES, dtype=object)),
    r"has 3 dimensions and '0\.png' has 2": lambda path: {"0.png": [1, 2], "1.png": [1, 2, 3]},
    r"missing\.npy cannot be read": lambda path: path / "missing.npy",
    r"unsupported format": lambda path: path / "vectors.pt",
}


@pytest.mark.parametrize("message", INVALID_WRITERS)
def test_invalid_embeddings_are_rejected(image_directory, tmp_path, message):
    with pytest.raises(InputError, match=message):
        load(image_directory, embeddings=INVALID_WRITERS[message](tmp_path))


def test_name_in_two_directories_is_rejected(image_directory):
    (image_directory / NAMES[5]).rename(image_directory / "wrapper/dog/0.png")

    with pytest.raises(InputError, match=r"matches both .*café/0\.png.*dog/0\.png"):
        load(image_directory, embeddings={"0.png": [1, 2]})


def test_points_cannot_have_embeddings():
    with pytest.raises(InputError, match="require a dataset of images"):
        load("blobs", embeddings=VECTORS)
