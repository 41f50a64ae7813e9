"""The structure of a lesson: steps, each a list of blocks. See docs/lessons.md."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, model_validator

from clustering.exceptions import make_unknown_name_error
from clustering.lessons.assignments import Assignment
from clustering.lessons.exercises import Exercise
from clustering.lessons.questions import QUESTION_KEYS, BaseQuestion
from clustering.methods.registry import get_method
from clustering.runs.serialization import make_model_config


class Figure(BaseModel):
    """An interactive view of example runs, a method's settings, a study's tables or a demo.

    Attributes:
        figure_type: "maps" shows t-SNE embeddings, and "probe" shows a model view.
        examples: Names of example runs. "settings", "study" and "playground" use none.
        name: The model view's id or title, or the name of the method, the study or the demo.
        only: The curves (ids or labels), settings, table titles or demo controls to show. Empty
            means all.
        settings: The initial values of the controls of a "gamma" or "playground" figure.
    """

    model_config = make_model_config(
        {
            "figure_type": "show",
            "examples": "examples",
            "name": "name",
            "only": "only",
            "settings": "settings",
        },
        frozen=True,
        extra="forbid",
    )

    figure_type: Literal[
        "maps", "decision", "gamma", "filters", "curves", "probe", "settings", "study", "playground"
    ]
    examples: list[str] = []
    name: str = ""
    only: list[str] = []
    settings: dict[str, Any] = {}


class Question(BaseQuestion):
    """A prediction or a written answer that needs no training.

    Attributes:
        instructions: What to do with `figure`, in Markdown.
        figure: Shown between the question and the explanation.
    """

    model_config = make_model_config(
        QUESTION_KEYS | {"instructions": "try", "figure": "figure"}, frozen=True, extra="forbid"
    )

    instructions: str = ""
    figure: Figure | None = None


class Overview(BaseModel, frozen=True, extra="forbid"):
    """What a lesson teaches and assumes, in Markdown. `paper` is the page that it ends at."""

    objectives: list[str] = []
    prerequisites: list[str] = []
    paper: Literal["dual-ae", "alexnet-dpc", "ae-cnn", "osg-dbn"] | None = None


class NumberSource(BaseModel, frozen=True, extra="forbid"):
    """Where a quoted number comes from. Exactly one of the first five attributes is set.

    Attributes:
        run: The letter of a run of the step's first exercise.
        method: A method, for its default settings.
        value: The name of the measure, setting or dataset property that is quoted.
        settings: The stop of `demo`, or the window settings for a run's decision graph.
        table: With `row` and `data`, selects a cell of `study`.
        tolerance: The permitted difference, if it is more than that of rounding.
    """

    run: str = ""
    example: str = ""
    demo: str = ""
    study: str = ""
    method: str = ""
    value: str
    settings: dict[str, Any] = {}
    table: str = ""
    row: str = ""
    data: str = ""
    tolerance: float = 0

    @model_validator(mode="after")
    def _validate_one_source(self) -> Self:
        if sum(map(bool, (self.run, self.example, self.demo, self.study, self.method))) != 1:
            raise ValueError("Give exactly one of run, example, demo, study and method.")
        return self


@dataclass(frozen=True)
class QuotedNumbers:
    """The source of each phrase with a number in a step. A `str` says why it needs none."""

    sources: dict[str, NumberSource | str]


@dataclass(frozen=True)
class Diagram:
    """A flow chart. Each row alternates boxes and arrows, such as "->" or "<-label->"."""

    rows: list[list[str]]


# A `str` is Markdown text, and a `Path` is an image file.
type Block = str | Path | Diagram | Figure | Exercise | Question | Assignment | QuotedNumbers


@dataclass(frozen=True)
class Step:
    """The content under one `##` heading."""

    title: str
    blocks: list[Block]


@dataclass(frozen=True)
class Prompt:
    """An exercise or a question, with its position in the lesson.

    Attributes:
        key: Names the student's answer in a submission, such as "prediction 1" or "answer 2".
        step_number: The step that contains `block`, counted from 1.
    """

    key: str
    step_number: int
    block: Exercise | Question

    @property
    def question(self) -> str:
        """The question, in Markdown."""
        return self.block.question

    @property
    def correct_answer(self) -> str | None:
        """The correct prediction, or None if the lesson states none."""
        return self.block.correct_choice


@dataclass(frozen=True)
class Lesson:
    """A parsed lesson file. `description` is the Markdown text for the list of lessons."""

    title: str
    description: str
    steps: list[Step]
    overview: Overview

    @property
    def exercises(self) -> list[Exercise]:
        """The exercises of all steps, in order."""
        return [prompt.block for prompt in self.prompts if isinstance(prompt.block, Exercise)]

    @property
    def prompts(self) -> list[Prompt]:
        """The exercises and questions, in order. Predictions and answers are numbered apart."""
        prompts = []
        counts = Counter[str]()
        for step_number, step in enumerate(self.steps, start=1):
            for block in step.blocks:
                if isinstance(block, Exercise | Question):
                    category = "prediction" if block.choices else "answer"
                    counts[category] += 1
                    prompts.append(Prompt(f"{category} {counts[category]}", step_number, block))
        return prompts

    @property
    def assignment(self) -> Assignment | None:
        """The lesson's only assignment, if it has one."""
        blocks = (block for step in self.steps for block in step.blocks)
        return next((block for block in blocks if isinstance(block, Assignment)), None)


def get_setting_label(method_name: str, setting_name: str) -> str:
    """Return the label of a setting's control. Raises `InputError` if either name is unknown."""
    setting_infos = get_method(method_name).settings_class.describe_fields()
    if setting_name not in setting_infos:
        raise make_unknown_name_error("setting", setting_name, setting_infos)
    return setting_infos[setting_name].label
