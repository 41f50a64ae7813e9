"""The lessons in assets/lessons."""

import re

import pytest

from clustering.execution.submission import submit_run
from clustering.lessons.exercises import Exercise, compute_measures
from clustering.lessons.parser import BUNDLED_DIRECTORY, SETTING_PLACEHOLDER_PATTERN, read_lesson
from clustering.lessons.quoted_numbers import find_unsourced_numbers, find_wrong_numbers
from clustering.lessons.schema import Diagram, Figure, Question, get_setting_label
from clustering.playground.demos.catalog import DEMOS
from clustering.runs.config import load_run_dataset
from clustering.runs.result import load_result
from clustering.runs.store import list_runs
from clustering.ui.layout import Page
from tests.helpers.lessons import compute_active_units, find_step
from tests.helpers.pages import find_widget_by_label, open_page
from tests.helpers.runs import execute_run

pytestmark = pytest.mark.usefixtures("idle_queue")

LESSON_FILES = sorted(BUNDLED_DIRECTORY.glob("*.md"))
parametrize_lessons = pytest.mark.parametrize("path", LESSON_FILES, ids=lambda path: path.stem)


@pytest.fixture
def shared_run_store(tmp_path_factory, monkeypatch):
    """Train a run only once, although several exercises and tests use it."""
    monkeypatch.setenv("CLUSTERLAB_HOME", str(tmp_path_factory.getbasetemp() / "lesson_runs"))


def train_exercise(exercise):
    configs = exercise.build_run_configs("cpu").values()
    runs = [submit_run(config, load_run_dataset(config)).run for config in configs]
    return [run if run.get_status().is_done else execute_run(run) for run in runs]


def list_step_blocks(step):
    """Return the blocks of a step, including the figures within its questions."""
    return [*step.blocks, *(block.figure for block in step.blocks if isinstance(block, Question))]


def list_blocks(path, block_class):
    blocks = [block for step in read_lesson(path).steps for block in list_step_blocks(step)]
    return [block for block in blocks if isinstance(block, block_class)]


def find_formulas(path):
    return re.findall(r"\$\$(.+?)\$\$", "\n".join(list_blocks(path, str)), re.DOTALL)


def test_six_lessons_are_bundled():
    assert len(LESSON_FILES) == 6


@pytest.mark.slow
@pytest.mark.usefixtures("shared_run_store")
@parametrize_lessons
def test_claims_and_quoted_numbers_hold(path):
    for step in read_lesson(path).steps:
        runs = []
        for exercise in (block for block in step.blocks if isinstance(block, Exercise)):
            runs = train_exercise(exercise)
            measures_by_run = [compute_measures(run, load_result(run)) for run in runs]
            assert exercise.claims
            assert exercise.find_failed_claims(measures_by_run) == [], measures_by_run
        assert find_wrong_numbers(step, runs) == []
        assert find_unsourced_numbers(step) == []


@pytest.mark.slow
@pytest.mark.usefixtures("shared_run_store")
def test_group_penalty_halves_the_active_units():
    step = find_step(5, "In a plain RBM, an image activates about half of the units")
    assert step == find_step(5, "only about half as many units are active")
    (exercise,) = (block for block in step.blocks if isinstance(block, Exercise))
    plain_fraction, penalized_fraction = (
        compute_active_units(run).mean() for run in train_exercise(exercise)
    )
    assert plain_fraction == pytest.approx(0.5, abs=0.08)
    assert penalized_fraction / plain_fraction == pytest.approx(0.5, abs=0.1)


def test_each_paper_has_a_lesson_that_asks_for_a_prediction_about_a_live_figure():
    lessons = {read_lesson(path).overview.paper: path for path in LESSON_FILES}
    for paper in ("dual-ae", "alexnet-dpc", "ae-cnn", "osg-dbn"):
        questions = list_blocks(lessons[paper], Question)
        assert any(question.figure and question.correct_choice for question in questions)
    figures = [figure for path in LESSON_FILES for figure in list_blocks(path, Figure)]
    assert {figure.name for figure in figures if figure.figure_type == "playground"} == set(DEMOS)


@parametrize_lessons
def test_lesson_has_every_block_type(path):
    lesson = read_lesson(path)
    assert lesson.description
    assert lesson.overview.objectives
    assert lesson.overview.prerequisites
    assert lesson.exercises
    assert len(lesson.prompts) >= 3
    assert list_blocks(path, Diagram)
    assert list_blocks(path, Figure)
    assert find_formulas(path)


@parametrize_lessons
def test_every_diagram_arrow_is_parsed(path):
    for diagram in list_blocks(path, Diagram):
        for row in diagram.rows:
            boxes = row[::2]
            assert len(boxes) >= 2
            assert not any(re.search("->|<-", box) for box in boxes)


@parametrize_lessons
def test_every_name_is_valid(path):
    """The app does not check the model views of a bundled lesson, since that imports torch."""
    assert read_lesson(path, check_model_views=True) == read_lesson(path)


@parametrize_lessons
def test_symbol_of_each_named_control_is_defined(path):
    text = path.read_text(encoding="utf-8")
    formulas = " ".join(find_formulas(path))
    for method_name, setting_name in SETTING_PLACEHOLDER_PATTERN.findall(text):
        symbol = get_setting_label(method_name, setting_name).split()[-1]
        if len(symbol) == 1:
            assert symbol in formulas or f"{symbol} = " in text


@pytest.mark.slow
@parametrize_lessons
def test_every_step_renders_without_training(path):
    for number, step in enumerate(read_lesson(path).steps, start=1):
        app = open_page(Page.LESSONS, {"lesson": path.stem, "step": str(number)})
        assert not app.error
        assert not app.warning
        assert not any(expander.proto.expanded for expander in app.expander)

        figure_types = {
            block.figure_type for block in list_step_blocks(step) if isinstance(block, Figure)
        }
        if "probe" in figure_types:
            assert find_widget_by_label(app.button, "Random")
        if "study" in figure_types:
            assert app.dataframe
    assert not list_runs()
