"""The `assignment`, `question` and `numbers` blocks, and a student's stored progress."""

import pytest

from clustering.lessons.errors import LessonError
from clustering.lessons.parser import read_lesson
from clustering.lessons.progress import LessonProgress
from clustering.lessons.quoted_numbers import find_unsourced_numbers, find_wrong_numbers
from clustering.runs.config import RunConfig

ASSIGNMENT = 'task = "Try."\nstart = { method = "kmeans", data = "blobs", clusters = 5 }\n'


@pytest.fixture
def parse_lesson(tmp_path):
    def parse_blocks(*blocks, text=""):
        """Parse one step with `text` and the blocks, each a type and its TOML."""
        fences = [f"```{block_type}\n{content}\n```" for block_type, content in blocks]
        path = tmp_path / "mine.md"
        path.write_text("\n\n".join(["## Step", text, *fences]), encoding="utf-8")
        return read_lesson(path)

    return parse_blocks


def make_question(text):
    return "question", f'question = "{text}"'


@pytest.mark.parametrize(
    ("block", "expected_message"),
    [
        (("assignment", ASSIGNMENT + 'may_change = ["restart"]'), "line 8.*'restarts'"),
        (("assignment", ASSIGNMENT + 'may_change = ["data"]'), "one dataset"),
        (("assignment", ASSIGNMENT + 'conditions = ["B.k = 2"]'), "the runs are A"),
        (("assignmnet", ASSIGNMENT), "did you mean 'assignment'"),
        (("question", 'question = "?"\nguesses = ["a"]\nright = 2'), "got 2"),
        (("figure", 'show = "playground"\nname = "zetta"'), "did you mean 'zeta'"),
        (("figure", 'show = "playground"\nname = "zeta"\nsettings = { zeta = 3 }'), "one of 0, 1"),
        (("overview", 'paper = "dual"'), "dual-ae"),
        (("numbers", '"3" = { value = "k" }'), "exactly one of"),
        (("numbers", '"3" = 3'), "line 6"),
    ],
)
def test_invalid_block_is_reported(parse_lesson, block, expected_message):
    with pytest.raises(LessonError, match=expected_message):
        parse_lesson(block)


def test_second_assignment_is_rejected(parse_lesson):
    with pytest.raises(LessonError, match="one assignment"):
        parse_lesson(("assignment", ASSIGNMENT), ("assignment", ASSIGNMENT))


def test_equation_fence_is_still_a_code_block(parse_lesson):
    assert parse_lesson(("equation", "x = 1")).steps[0].blocks == ["```equation\nx = 1\n```"]


@pytest.mark.parametrize(
    ("may_change", "method", "options", "expected_keys"),
    [
        ([], "kmeans", {}, []),
        ([], "kmeans", {"seed": 1, "overrides": {"restarts": 2}}, ["seed", "restarts"]),
        (["seed", "restarts"], "kmeans", {"seed": 1, "overrides": {"restarts": 2}}, []),
        (["settings"], "kmeans", {"max_samples": 9, "overrides": {"restarts": 2}}, ["limit"]),
        ([], "spectral", {}, ["method"]),
        (["method"], "spectral", {"overrides": {"neighbours": 3}}, ["neighbours"]),
        (["method", "variant"], "osg-dbn", {"overrides": {"variant": "DBN"}}, []),
    ],
)
def test_forbidden_changes_are_found(parse_lesson, may_change, method, options, expected_keys):
    assignment = parse_lesson(("assignment", f"{ASSIGNMENT}may_change = {may_change}")).assignment
    config = RunConfig.create(method, "blobs", n_clusters=5, **options)
    assert assignment.find_forbidden_changes(config) == expected_keys
    other_data = config.model_copy(update={"dataset_source": "rings"})
    assert "data" in assignment.find_forbidden_changes(other_data)


@pytest.mark.parametrize(
    ("edited_questions", "expected_texts"),
    [
        (["New?", "First?", "Second?"], ["", "one", "two"]),
        (["Second?", "First?"], ["two", "one"]),
        (["First, reworded?", "Second?"], ["one", "two"]),
        (["Second?"], ["two"]),
    ],
)
def test_answers_follow_their_questions_when_the_lesson_is_edited(
    parse_lesson, edited_questions, expected_texts
):
    lesson = parse_lesson(make_question("First?"), make_question("Second?"))
    progress = LessonProgress()
    for prompt, text in zip(lesson.prompts, ["one", "two"], strict=True):
        progress = progress.replace_response(lesson, prompt, text)
    edited = parse_lesson(*map(make_question, edited_questions))
    assert [
        progress.get_response(edited, prompt).text for prompt in edited.prompts
    ] == expected_texts


def test_equal_questions_have_separate_answers(parse_lesson):
    lesson = parse_lesson(make_question("Why?"), make_question("Why?"))
    progress = LessonProgress().visit_step(1).replace_response(lesson, lesson.prompts[1], "two")
    assert progress.list_unanswered_prompts(lesson) == lesson.prompts[:1]
    assert progress.list_completed_steps(lesson) == []
    progress = progress.replace_response(lesson, lesson.prompts[0], "one")
    assert progress.list_completed_steps(lesson) == [1]


@pytest.mark.parametrize(
    ("phrase", "source", "is_correct"),
    [
        (
            "ζ = 100 it is 11.4%",
            'demo = "zeta", settings = { zeta = 100 }, value = "Test error"',
            True,
        ),
        ("about 11%", 'demo = "zeta", settings = { zeta = 100 }, value = "Test error"', True),
        ("is 11.6%", 'demo = "zeta", settings = { zeta = 100 }, value = "Test error"', False),
        (
            "ζ = 64 it is 11.4%",
            'demo = "zeta", settings = { zeta = 100 }, value = "Test error"',
            False,
        ),
        ("3,000 digits", 'example = "kmeans", value = "samples"', True),
        ("2,000 digits", 'example = "kmeans", value = "samples"', False),
        ("five seeds", 'study = "weight-norm", value = "seeds"', True),
        ("six seeds", 'study = "weight-norm", value = "seeds"', False),
        ("ε = 0", 'method = "density-peaks", value = "jump"', False),
        ("K = 3", 'run = "A", value = "k"', False),
    ],
)
def test_quoted_number_is_compared_with_its_source(parse_lesson, phrase, source, is_correct):
    (step,) = parse_lesson(("numbers", f'"{phrase}" = {{ {source} }}'), text=f"So {phrase}.").steps
    assert (find_wrong_numbers(step, []) == []) == is_correct
    assert find_unsourced_numbers(step) == []


def test_number_that_changed_only_in_the_text_is_reported(parse_lesson):
    block = ("numbers", '"ζ = 2" = { method = "ae-cnn", value = "zeta" }')
    (step,) = parse_lesson(block, text="In 2-D, as in Lesson 1, $x^2$ has ζ = 2.5.").steps
    assert "does not contain" in find_wrong_numbers(step, [])[0]
    assert find_unsourced_numbers(step) == ["2.5"]
