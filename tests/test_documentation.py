"""The documentation's links, generated pages and code samples."""

import ast
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from docs.generate import PAGES
from tests.helpers.constants import PROJECT_ROOT

MARKDOWN_FILES = [*PROJECT_ROOT.glob("*.md"), *(PROJECT_ROOT / "docs").glob("*.md")]
METHOD_PAGES = ["auto", "dual-ae", "alexnet-dpc", "ae-cnn", "osg-dbn", "methods", "refine"]
PRINT_TRAIN_PAGE_SELECTORS = """
from streamlit.testing.v1 import AppTest
from clustering import paths
app = AppTest.from_file(paths.APP_ROOT / "app.py", default_timeout=60)
app.switch_page("pages/train.py").query_params["method"] = "linkage"
print([selector.label for selector in app.run().selectbox])
"""


def read_text(path):
    return (PROJECT_ROOT / path).read_text(encoding="utf-8")


def list_anchors(path):
    headings = re.findall(r"(?m)^#+ (.+)", read_text(path))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def list_code_references(page):
    """Yield the names and the files in each row of the tables that have both columns."""
    for table in re.findall(r"(?m)(?:^\|.+\n)+", read_text(f"docs/{page}.md")):
        header, _, *rows = [re.split(r" ?(?<!\\)\| ?", line) for line in table.splitlines()]
        if {"function", "file"} <= set(header):
            for row in rows:
                cells = dict(zip(header, row, strict=True))
                yield [re.findall(r"`(.+?)`", cells[column]) for column in ("function", "file")]


def list_definitions(page, file_name):
    """Return the functions, classes and methods of a file, found as the method's page says."""
    directories = [f"clustering/methods/{page.replace('-', '_')}", "clustering", "."]
    paths = [PROJECT_ROOT / directory / file_name for directory in directories]
    path = next(filter(Path.exists, paths), paths[0])
    names = set()
    for node in ast.parse(read_text(path)).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
            methods = [child for child in node.body if isinstance(child, ast.FunctionDef)]
            names.update(f"{node.name}.{method.name}" for method in methods)
    return names


def run_python(*arguments, working_directory):
    return subprocess.check_output([sys.executable, *arguments], cwd=working_directory, text=True)


@pytest.mark.parametrize("file_name", PAGES)
def test_generated_reference_is_current(file_name):
    assert read_text(f"docs/{file_name}") == PAGES[file_name](), "run: make docs"


@pytest.mark.parametrize("path", MARKDOWN_FILES, ids=lambda path: path.name)
def test_relative_links_resolve(path):
    prose = re.sub(r"(?s)(`+).+?\1", "", read_text(path))
    for file_name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = path.parent / file_name if file_name else path
        assert target.exists(), file_name
        if anchor:
            assert anchor in list_anchors(target), file_name


@pytest.mark.parametrize("page", METHOD_PAGES)
def test_equation_tables_name_existing_functions(page):
    references = list(list_code_references(page))
    assert references
    for names, file_names in references:
        defined_names = set().union(*(list_definitions(page, name) for name in file_names))
        assert names
        assert set(names) <= defined_names, file_names


def test_architecture_page_lists_every_package():
    packages = {path.parent.name for path in PROJECT_ROOT.glob("clustering/*/__init__.py")}
    assert set(re.findall(r"(?m)^\| `(\w+)/` \|", read_text("docs/architecture.md"))) == packages


@pytest.mark.slow
def test_readme_python_sample_finds_the_ten_digits(capsys):
    exec(re.search(r"(?s)```python\n(.+?)```", read_text("README.md"))[1], {})
    n_clusters, accuracy = re.match(r"(\d+) \{'acc': ([\d.]+)", capsys.readouterr().out).groups()
    assert int(n_clusters) == 10
    assert float(accuracy) > 0.97


@pytest.mark.slow
def test_claims_of_the_sample_lesson_hold(tmp_path, run_cli, monkeypatch):
    lesson = re.search(r"(?s)````markdown\n(.+?)````", read_text("docs/lessons.md"))[1]
    assert "claims = " in lesson
    (tmp_path / "sample.md").write_text(lesson, encoding="utf-8")
    monkeypatch.setenv("CLUSTERLAB_LESSONS", str(tmp_path))
    exit_code, _, _ = run_cli("prepare", "sample", "--device", "cpu")
    assert exit_code == 0


@pytest.mark.slow
def test_method_added_as_documented_runs_and_has_widgets(tmp_path):
    for directory in ("clustering", "pages", "assets", ".streamlit"):
        shutil.copytree(PROJECT_ROOT / directory, tmp_path / directory)
    shutil.copy(PROJECT_ROOT / "app.py", tmp_path)
    architecture_page = read_text("docs/architecture.md")
    source_by_path = dict(
        re.findall(r"(?s)```python\n# ([\w/.]+)[^\n]*\n(.+?)```", architecture_page)
    )
    registry_path = "clustering/methods/registry.py"
    source_by_path[registry_path] = read_text(registry_path).replace(
        "for method in [", f"for method in [{source_by_path[registry_path]},"
    )
    for path, source in source_by_path.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(source, encoding="utf-8")

    command = ["-m", "clustering", "run", "linkage", "rings", "--set=linkage=single", "--json"]
    assert json.loads(run_python(*command, working_directory=tmp_path))["metrics"]["acc"] == 1
    assert "Linkage" in run_python("-c", PRINT_TRAIN_PAGE_SELECTORS, working_directory=tmp_path)
