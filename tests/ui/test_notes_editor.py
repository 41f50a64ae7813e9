"""The merge of notes that two tabs have edited."""

import pytest

from clustering.ui.components.notes_editor import merge_notes


@pytest.mark.parametrize(
    ("base", "edited", "stored", "expected"),
    [
        pytest.param("a\nb", "b\n\nc\n", "a\nb", "b\n\nc\n", id="no-other-change"),
        pytest.param("", "mine", "theirs", "theirs\nmine", id="both-start"),
        pytest.param("a", "a mine", "a theirs", "a theirs\na mine", id="same-line"),
        pytest.param("a\nmi", "a\nmine", "a\ntheirs\nmi", "a\ntheirs\nmine", id="typing-continues"),
        pytest.param("a\nb", "a\nb\nmine", "b", "b\nmine", id="other-tab-deletes"),
    ],
)
def test_merge_keeps_changes_of_both_tabs(base, edited, stored, expected):
    assert merge_notes(base, edited, stored) == expected
