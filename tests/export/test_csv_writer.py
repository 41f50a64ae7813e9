"""CSV encoding, and the escaping of spreadsheet formulas."""

import pytest

from clustering.export.csv_writer import escape_csv_formula, escape_csv_path, format_csv


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+A1", "@SUM(A1)", "\t=1", "\r=1"])
def test_formula_gets_apostrophe(text):
    assert escape_csv_formula(text) == f"'{text}"


@pytest.mark.parametrize("text", ["", "cat", "-1.5", "+2", "a=b"])
def test_plain_text_and_signed_numbers_are_unchanged(text):
    assert escape_csv_formula(text) == text


def test_formula_path_gets_directory_prefix():
    assert escape_csv_path("=1.png") == "./=1.png"


def test_undecodable_file_name_is_backslash_escaped():
    assert format_csv([["a\udcff.png", 1]]) == b"a\\udcff.png,1\n"
