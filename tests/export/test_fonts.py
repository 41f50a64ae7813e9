"""Fallback fonts for the names in exported figures."""

import pytest

from clustering.export.fonts import DEFAULT_FAMILY, select_fonts
from clustering.export.static_figures import render_figure
from clustering.runs.editing import EditState
from clustering.runs.result import load_result
from tests.helpers.runs import copy_fixture_run


def test_default_font_suffices_for_greek():
    assert select_fonts("α and σ") == ((DEFAULT_FAMILY,), "")


def test_character_without_any_font_is_reported():
    rare_character = "\N{CJK UNIFIED IDEOGRAPH-2EBD0}"
    assert select_fonts(f"a{rare_character}").missing_characters == rare_character


@pytest.mark.slow
def test_cjk_names_are_rendered_with_an_installed_font():
    if select_fonts("猫犬").missing_characters:
        pytest.skip("requires an installed CJK font")
    parent = copy_fixture_run("format-1-kmeans")
    result = load_result(parent)

    def render_with_name(name):
        state = EditState.from_run(parent, result).rename_cluster(0, name)
        return render_figure(*state.preview_run(parent, result), "map", "png", dpi=60)

    # Without a fallback font, both characters have the same placeholder glyph.
    assert render_with_name("猫") != render_with_name("犬")
