"""The reference pages that docs/generate.py writes."""

import pytest

from docs.generate import PAGES
from tests.helpers.constants import PROJECT_ROOT


@pytest.mark.parametrize("file_name", PAGES)
def test_generated_page_is_current(file_name):
    actual = (PROJECT_ROOT / "docs" / file_name).read_text(encoding="utf-8")
    assert actual == PAGES[file_name](), "Run: make docs"
