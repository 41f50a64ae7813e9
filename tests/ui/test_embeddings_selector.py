"""Selecting the user's embeddings on the Data and Train pages."""

import io

import numpy as np
import pytest

from clustering.ui.layout import Page
from clustering.workspaces.classroom import ClassroomWorkspace
from tests.helpers.pages import find_widget_by_label, get_plain_text, open_page

pytestmark = pytest.mark.usefixtures("idle_queue")

DIGIT_COUNT = 1797
MNIST_COUNT = 10_000  # Also that of fashion-test.
NOTE = "embeddings of 3 dimensions"


def encode_vectors(row_count):
    file = io.BytesIO()
    np.save(file, np.random.default_rng(0).normal(size=(row_count, 3)))
    return file.getvalue()


def get_page_text(app):
    elements = [*app.markdown, *app.caption, *app.info, *app.warning, *app.error, *app.code]
    return " ".join(map(get_plain_text, elements))


def test_embeddings_do_not_carry_over_to_a_dataset_of_equal_size(tmp_path):
    path = tmp_path / "vectors.npy"
    path.write_bytes(encode_vectors(MNIST_COUNT))
    app = open_page(Page.DATA, {"data": "mnist-test", "embeddings": str(path)})
    assert NOTE in get_page_text(app)

    find_widget_by_label(app.selectbox, "Dataset").select("fashion-test").run()

    assert NOTE not in get_page_text(app)
    assert "embeddings" not in app.query_params


def test_count_mismatch_is_displayed(tmp_path):
    path = tmp_path / "vectors.npy"
    path.write_bytes(encode_vectors(5))

    app = open_page(Page.DATA, {"data": "digits", "embeddings": str(path)})

    assert "5 rows in vectors.npy and 1,797 images" in get_page_text(app)


def test_classroom_run_on_uploaded_embeddings_is_private_and_has_no_path(tmp_path):
    workspace = ClassroomWorkspace("ann")
    upload = workspace.save_upload([("vectors.npy", encode_vectors(DIGIT_COUNT))])
    query = {"data": "digits", "method": "kmeans", "embeddings_upload": upload.id}

    app = open_page(Page.TRAIN, query, workspace=workspace)
    find_widget_by_label(app.button, "Train").click().run()

    [run] = workspace.list_user_runs()
    assert run.directory.parent == workspace.runs_directory
    assert run.config.load_options.embeddings == "./vectors.npy"
    assert tmp_path.name not in get_page_text(app) + str(app.query_params)


def test_classroom_user_cannot_select_a_path_or_another_users_upload():
    upload = ClassroomWorkspace("ann").save_upload([("vectors.npy", encode_vectors(DIGIT_COUNT))])
    query = {"data": "digits", "embeddings": str(upload.files[0]), "embeddings_upload": upload.id}

    text = get_page_text(open_page(Page.DATA, query, workspace=ClassroomWorkspace("bob")))

    assert "cannot use files on this server" in text
    assert "no such upload" in text
    assert NOTE not in text
