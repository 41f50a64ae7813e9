"""A lesson file that a lecturer wrote: parsing, display, and `clusterlab prepare`."""

import os

import pytest
from PIL import Image

from clustering import InputError
from clustering.lessons.diagrams import parse_diagram
from clustering.lessons.parser import find_lesson_files, read_lesson
from clustering.runs.store import list_runs
from clustering.ui.layout import Page
from tests.helpers.pages import find_widget_by_label, open_page

pytestmark = pytest.mark.usefixtures("idle_queue")

LESSON_TEXT = """# Mine

The description.

## One

Move {{ae-cnn.zeta}}.

![An image](my%20image.png)

````text
## Not a step
```exercise
```
````

## Two

```exercise
question = "How many?"
guesses = ["Two", "Three"]
right = 1
start = { method = "kmeans", data = "points.csv", clusters = 2 }
runs = { Two = {}, Three = { clusters = 3, restarts = 2 } }
answer = "Two."
claims = ["A.k = 2", "A.silhouette > B.silhouette + 0.1"]
```
"""


@pytest.fixture
def lesson_file(tmp_path, monkeypatch):
    """Write the lesson as a Windows editor would, and point CLUSTERLAB_LESSONS to it."""
    (tmp_path / "points.csv").write_text("x,y\n0,0\n0,1\n1,0\n9,9\n9,8\n8,9\n")
    Image.new("L", (4, 4)).save(tmp_path / "my image.png")
    path = tmp_path / "mine.md"
    path.write_bytes(LESSON_TEXT.replace("\n", "\r\n").encode("utf-8-sig"))
    monkeypatch.setenv("CLUSTERLAB_LESSONS", str(tmp_path))
    return path


def test_headings_outside_code_blocks_become_steps(lesson_file):
    lesson = read_lesson(lesson_file)
    assert lesson.title == "Mine"
    assert lesson.description == "The description."
    assert [step.title for step in lesson.steps] == ["One", "Two"]


def test_paths_are_relative_to_the_lesson_file(lesson_file):
    lesson = read_lesson(lesson_file)
    config = lesson.exercises[0].build_run_configs()["Two"]
    assert lesson.steps[0].blocks[1] == lesson_file.parent / "my image.png"
    assert config.dataset_source == str(lesson_file.parent / "points.csv")


@pytest.mark.parametrize(
    ("text", "expected_titles"),
    [
        ("", ["Start"]),
        ("Only text.", ["Start"]),
        ("## One", ["One"]),
        ("![An image](my%20image.png)\n\n## One", ["Start", "One"]),
    ],
)
def test_preamble_becomes_a_step_unless_it_is_a_description(lesson_file, text, expected_titles):
    lesson_file.write_text(text)
    lesson = read_lesson(lesson_file)
    assert [step.title for step in lesson.steps] == expected_titles
    assert lesson.description == ""


def test_diagram_row_alternates_boxes_and_arrows(lesson_file):
    lesson_file.write_text("```diagram\nPoints -k-means-> Clusters <-> Classes <- Pre-set\n```")
    (diagram,) = read_lesson(lesson_file).steps[0].blocks
    assert diagram.rows == [["Points", "-k-means->", "Clusters", "<->", "Classes", "<-", "Pre-set"]]


@pytest.mark.parametrize(
    "expected_row",
    [
        ["A", "-->", "B", "<--", "C"],
        ["A", "<-", "B", "->", "C"],
        ["A", "-- two words -->", "B"],
        ["x - mean", "<-RBM 1->", "h", "<-fine-tuning-", "y"],
    ],
)
def test_diagram_arrow_variants_are_parsed(expected_row):
    assert parse_diagram(" ".join(expected_row)).rows == [expected_row]


def test_diagram_arrow_needs_no_spaces():
    assert parse_diagram("k-means->B").rows == [["k-means", "->", "B"]]


def test_user_lesson_replaces_the_bundled_lesson_of_the_same_name(tmp_path):
    (tmp_path / "2-maps.md").write_text("# Mine")
    lesson_files = find_lesson_files(tmp_path)
    assert len(lesson_files) == 6
    assert lesson_files["2-maps"] == tmp_path / "2-maps.md"


def make_figure_block(*lines):
    return "\n".join(["```figure", *lines, "```"])


@pytest.mark.parametrize(
    ("old_text", "new_text", "expected_line", "expected_message"),
    [
        ("ae-cnn.zeta", "ae-cnn.zetta", 7, "did you mean 'zeta'"),
        ("my%20image", "my%20imag", 9, "did you mean 'my image.png'"),
        ("```exercise\nquestion", "```excercise\nquestion", 19, "did you mean 'exercise'"),
        ("How many?", r"$\beta$", 20, "TOML reads .beta as a control character"),
        ("How many?", r"$\sigma$", 20, "double each backslash"),
        ("guesses =", "choices =", 21, "no key 'choices'; choose from question, guesses"),
        ("right = 1", "right = 3", 22, "one of the 2 guesses, got 3"),
        ("clusters = 2", "n_clusters = 2", 23, "start.n_clusters.*did you mean 'clusters'"),
        ("clusters = 2", "clusters = 0", 23, "clusters must be an integer >= 1"),
        ('"kmeans"', '"kmean"', 23, "did you mean 'kmeans'"),
        ("points.csv", "ring", 23, "did you mean 'rings'"),
        ("points.csv", "point.csv", 23, "did you mean 'points.csv'"),
        ("restarts = 2", "restarts = 0", 24, "from 1 to 100"),
        ("clusters = 3", "cluster = 3", 24, "did you mean 'clusters'"),
        ("clusters = 3", 'clusters = "many"', 24, "runs.Three.clusters.*integer"),
        ('"Two."', "Two.", 25, "not valid TOML"),
        ("answer =", "anwser =", 25, "did you mean 'answer'"),
        ("A.k = 2", "C.k = 2", 26, "Unknown operand C.k"),
        ("A.silhouette", "A.silouette", 26, "did you mean 'silhouette'"),
        ("A.k = 2", "__import__('os')", 26, "Cannot parse the claim"),
        ("## Two", "```diagram\nA -> B\nA ->\n```", 19, "a box on each side"),
    ],
)
def test_invalid_lesson_raises_an_error_that_names_the_file_and_line(
    lesson_file, old_text, new_text, expected_line, expected_message
):
    lesson_file.write_text(LESSON_TEXT.replace(old_text, new_text))
    with pytest.raises(InputError, match=f"^mine.md, line {expected_line}: .*{expected_message}"):
        read_lesson(lesson_file)


@pytest.mark.parametrize(
    ("lines", "expected_message"),
    [
        (['show = "map"'], "did you mean 'maps'"),
        (['show = "maps"'], "examples must name at least one"),
        (['show = "maps"', 'examples = ["atuo"]'], "did you mean 'auto'"),
        (['show = "settings"', 'name = "osg-dnb"'], "did you mean 'osg-dbn'"),
        (['show = "settings"', 'name = "osg-dbn"', 'only = ["group"]'], "did you mean 'groups'"),
        (['show = "curves"', 'examples = ["kmeans"]', 'only = ["tsne_k"]'], "mean 'tsne_kl'"),
        (['show = "probe"', 'examples = ["osg-dbn"]', 'name = "activation"'], "'activations'"),
        (['show = "probe"', 'name = "activations"', 'examples = ["kmeans"]'], "no network"),
        (['show = "study"', 'name = "dbn-variants"', 'only = ["Clasification"]'], "'Classif"),
        (['show = "gamma"', 'examples = ["kmeans"]', "settings = { jmp = 1 }"], "mean 'jump'"),
    ],
)
def test_invalid_figure_is_reported_at_its_last_key(lesson_file, lines, expected_message):
    lesson_file.write_text(make_figure_block(*lines))
    with pytest.raises(InputError, match=f"line {len(lines) + 1}: .*{expected_message}"):
        read_lesson(lesson_file)


@pytest.mark.parametrize("toml_string", [r"'$\beta \nu$'", r'"$\\beta \\nu$"'])
def test_escaped_latex_command_is_preserved(lesson_file, toml_string):
    lesson_file.write_text(LESSON_TEXT.replace('"How many?"', toml_string))
    assert read_lesson(lesson_file).exercises[0].question == r"$\beta \nu$"


@pytest.mark.parametrize("language", ["python", "diff", "mermaid", "text", ""])
def test_code_block_is_not_a_misspelled_block(lesson_file, language):
    lesson_file.write_text(f"```{language}\nx\n```")
    assert read_lesson(lesson_file).steps[0].blocks == [f"```{language}\nx\n```"]


def test_prepare_reports_every_error_before_training(lesson_file, run_cli):
    lesson_file.write_text(LESSON_TEXT.replace("zeta", "zetta").replace("answer", "anwser"))
    (lesson_file.parent / "other.md").write_text("```Figure\n```")
    result = run_cli("prepare", "mine", "other")
    assert result.exit_code != 0
    for location in ("mine.md, line 7", "mine.md, line 25", "other.md, line 1"):
        assert location in result.stderr
    assert not list_runs()


@pytest.mark.slow
def test_invalid_lesson_does_not_hide_the_others(lesson_file):
    lesson_file.write_text(LESSON_TEXT.replace("ae-cnn.zeta", "ae-cnn.zetta"))
    app = open_page(Page.LESSONS)
    assert len(app.error) == 1
    assert len(app.button) == 6


@pytest.mark.slow
def test_invalid_lesson_leads_back_to_the_list(lesson_file):
    lesson_file.write_text(LESSON_TEXT.replace("ae-cnn.zeta", "ae-cnn.zetta"))
    app = open_page(Page.LESSONS, {"lesson": "mine"})
    assert "line 7" in app.error[0].value
    find_widget_by_label(app.button, "Back to the lessons").click().run()
    assert app.title[0].value == "Lessons"


@pytest.mark.slow
@pytest.mark.usefixtures("lesson_file")
def test_placeholder_is_shown_as_the_label_of_its_control():
    app = open_page(Page.LESSONS, {"lesson": "mine"})
    assert any("**Filter steepness ζ**" in element.value for element in app.markdown)
    assert not app.error


@pytest.mark.slow
def test_prepared_exercise_is_shown_without_training(lesson_file, run_cli):
    assert run_cli("prepare", "mine", "--device", "cpu").exit_code == 0
    prepared_runs = list_runs()

    app = open_page(Page.LESSONS, {"lesson": lesson_file.stem, "step": "2"})
    app.radio[0].set_value("Three")
    find_widget_by_label(app.button, "Run").click().run()
    page_text = " ".join(element.value for element in app.markdown)
    assert list_runs() == prepared_runs
    assert "B\\: Three | 3 |" in page_text
    assert "Not quite" in page_text


@pytest.mark.slow
def test_prepare_reports_only_the_false_claims(lesson_file, run_cli, monkeypatch):
    monkeypatch.delenv("CLUSTERLAB_LESSONS")
    lesson_file.write_text(LESSON_TEXT.replace("A.k = 2", "A.k > 2"))
    result = run_cli("prepare", "mine", "--lessons", lesson_file.parent, "--device", "cpu")
    assert result.exit_code == 1
    assert "A.k > 2" in result.stderr
    assert "silhouette" not in result.stderr
    assert "CLUSTERLAB_LESSONS" not in os.environ


def test_prepare_fails_on_a_wrong_number_and_lists_unsourced_ones(lesson_file, run_cli):
    lesson_file.write_text(
        "## One\n\nThe default is 3, not 77.\n\n"
        '```numbers\n"is 3" = { method = "ae-cnn", value = "zeta" }\n```\n'
    )
    result = run_cli("prepare", "mine", "--device", "cpu")
    assert result.exit_code == 1
    assert "zeta is 2" in result.stderr
    assert "no numbers block checks 77" in result.stdout
