"""The stored draft of a run's edits, through the Explore page."""

import numpy as np

from clustering.runs import store
from clustering.runs.edit_draft import EditDraft, MoveEdit, RenameEdit, get_draft_key
from clustering.runs.result import load_result
from clustering.ui.layout import Page
from clustering.workspaces.local import LocalWorkspace
from tests.helpers.pages import find_widget_by_label, open_page
from tests.helpers.runs import copy_fixture_run


def store_move(run):
    draft = EditDraft(edits=(MoveEdit(sample_indices=(0, 1), name="*moved*"),))
    LocalWorkspace().write_draft(get_draft_key(run), draft.model_dump_json().encode())


def test_refinement_can_be_undone_and_saved_from_another_session():
    run = copy_fixture_run("format-1-kmeans")
    assert find_widget_by_label(open_page(Page.EXPLORE, {"run": run.id}).button, "Refine").disabled

    store_move(run)
    app = open_page(Page.EXPLORE, {"run": run.id})
    find_widget_by_label(app.button, "Refine").click().run()
    assert find_widget_by_label(app.button, "Refine").disabled
    find_widget_by_label(app.button, "Undo").click().run()
    assert not find_widget_by_label(app.button, "Refine").disabled

    app = open_page(Page.EXPLORE, {"run": run.id})
    find_widget_by_label(app.button, "Save as a new run").click().run()
    [saved_run] = set(store.list_runs()) - {run}
    result = load_result(saved_run)
    assert np.flatnonzero(result.cluster_labels == 4).tolist() == [0, 1]
    assert (saved_run.summary.cluster_names[4], saved_run.info.n_labeled) == ("*moved*", 2)


def test_deleting_a_run_deletes_its_draft():
    run = copy_fixture_run("format-1-kmeans")
    store_move(run)
    workspace = LocalWorkspace()
    assert len(list(workspace.drafts_directory.iterdir())) == 1
    workspace.delete_run(run)
    assert list(workspace.drafts_directory.iterdir()) == []


def test_menus_tell_clusters_with_equal_names_apart():
    run = copy_fixture_run("format-1-kmeans")
    edits = [RenameEdit(cluster_id=cluster_id, name="cat") for cluster_id in (0, 2)]
    content = EditDraft(edits=edits).model_dump_json().encode()
    LocalWorkspace().write_draft(get_draft_key(run), content)
    app = open_page(Page.EXPLORE, {"run": run.id})
    options = find_widget_by_label(app.selectbox, "Cluster to split").options
    assert options == ["cat", "Cluster 1", "cat (2)", "Cluster 3"]
