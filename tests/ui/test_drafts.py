"""Drafts persist in the workspace, and are private to its user."""

import pytest

from clustering.exceptions import InputError
from clustering.ui import drafts
from clustering.ui.drafts import Draft
from clustering.workspaces import quotas
from clustering.workspaces.classroom import ClassroomWorkspace

ANSWERS = Draft.declare("answers", dict[str, int])


@pytest.fixture
def sign_in(monkeypatch):
    """A function that replaces the session's workspace with a new object for a token."""

    def set_workspace(token):
        workspace = ClassroomWorkspace(token)
        monkeypatch.setattr(drafts, "get_workspace", lambda: workspace)
        return workspace

    return set_workspace


def test_draft_is_visible_to_new_session_of_same_user_only(sign_in):
    sign_in("first")
    ANSWERS.with_scope("lesson").set({"a": 1})

    sign_in("second")
    assert ANSWERS.with_scope("lesson").get({}) == {}
    sign_in("first")
    assert ANSWERS.with_scope("other lesson").get({}) == {}
    assert ANSWERS.with_scope("lesson").get({}) == {"a": 1}


def test_update_preserves_other_entries_and_clear_deletes_file(sign_in):
    workspace = sign_in("first")
    ANSWERS.set({"a": 1})

    ANSWERS.update(lambda answers: answers | {"b": 2}, default={})
    assert ANSWERS.get({}) == {"a": 1, "b": 2}
    ANSWERS.clear()
    assert list(workspace.drafts_directory.iterdir()) == []


def test_scope_with_path_separators_stays_in_drafts_directory(sign_in):
    workspace = sign_in("first")
    ANSWERS.with_scope("../../lesson").set({"a": 1})
    assert len(list(workspace.drafts_directory.iterdir())) == 1


@pytest.mark.parametrize("content", [b'{"a": ', b"[1, 2]"])
def test_corrupt_draft_gives_default(sign_in, content):
    sign_in("first").write_draft(ANSWERS.key, content)
    assert ANSWERS.get({"default": 0}) == {"default": 0}


@pytest.mark.parametrize("quota_name", ["MAX_DRAFT_MB", "MAX_WORKSPACE_MB"])
def test_draft_over_quota_is_rejected_and_previous_value_remains(sign_in, monkeypatch, quota_name):
    sign_in("first")
    ANSWERS.set({"a": 1})
    monkeypatch.setattr(quotas, quota_name, 0.01)

    with pytest.raises(InputError, match=r"0\.01 MB"):
        ANSWERS.set({"a" * 20_000: 1})
    assert ANSWERS.get({}) == {"a": 1}
