"""The runner of `make bench`, and the page that it writes."""

import re

import pytest

from benchmarks import __main__ as runner

DOCUMENT_TEXT = "<!-- first -->old<!-- /first -->\nprose\n<!-- second -->old<!-- /second -->\n"


@pytest.fixture
def document_path(tmp_path, monkeypatch):
    """A document with the parts "first" and "second", whose modules are in its directory."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(runner, "MODULE_BY_PART", {"first": "first", "second": "second"})
    (tmp_path / "second.py").write_text(r"print('| 2× | \\1 |')", encoding="utf-8")
    path = tmp_path / "benchmarks.md"
    path.write_text(DOCUMENT_TEXT, encoding="utf-8")
    monkeypatch.setattr(runner, "DOCUMENT_PATH", path)
    return path


def test_failed_part_is_reported_and_the_next_one_is_written(document_path):
    document_path.with_name("first.py").write_text("print('| partial |'); raise SystemExit(3)")
    with pytest.raises(SystemExit, match=r"Failed parts: first$"):
        runner.main(["--write"])
    assert document_path.read_text(encoding="utf-8") == (
        f"<!-- first -->\n\n{runner.FAILURE_TEXT}\n\n<!-- /first -->\nprose\n"
        "<!-- second -->\n\n| 2× | \\1 |\n\n<!-- /second -->\n"
    )


def test_part_fails_at_the_timeout(document_path):
    document_path.with_name("first.py").write_text("import threading; threading.Event().wait()")
    with pytest.raises(SystemExit, match="Failed parts: first"):
        runner.main(["first", "--timeout=0.1"])


def test_document_is_unchanged_without_write(document_path, capsys):
    runner.main(["second"])
    assert "| 2× |" in capsys.readouterr().out
    assert document_path.read_text(encoding="utf-8") == DOCUMENT_TEXT


def test_page_has_one_block_for_each_part():
    text = runner.DOCUMENT_PATH.read_text(encoding="utf-8")
    assert sorted(re.findall(r"(?s)<!-- (\w+) -->.*?<!-- /\1 -->", text)) == sorted(
        runner.MODULE_BY_PART
    )


def test_page_has_no_empty_cell():
    assert not re.search(r"\| *\|", runner.DOCUMENT_PATH.read_text(encoding="utf-8"))
