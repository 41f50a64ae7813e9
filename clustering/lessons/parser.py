"""Find and parse lesson files. docs/lessons.md documents the format."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import lru_cache, partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from clustering import paths
from clustering.core.toml_errors import attribute_errors, validate_fields
from clustering.exceptions import InputError, make_unknown_name_error
from clustering.lessons.assignments import Assignment
from clustering.lessons.diagrams import parse_diagram
from clustering.lessons.errors import LessonError, LineError
from clustering.lessons.exercises import Exercise
from clustering.lessons.references import (
    validate_assignment,
    validate_exercise,
    validate_figure,
    validate_image,
    validate_question,
)
from clustering.lessons.schema import (
    Block,
    Figure,
    Lesson,
    NumberSource,
    Overview,
    Question,
    QuotedNumbers,
    Step,
    get_setting_label,
)
from clustering.lessons.toml_blocks import parse_toml_block

BUNDLED_DIRECTORY = paths.ASSETS_DIRECTORY / "lessons"
LESSON_CACHE_SIZE = 100

# Each block type, with the similarity from which another name after a fence is a misspelling of
# it. A less similar name is a code block's language, such as "equation".
BLOCK_TYPES = {
    "diagram": 0.7,
    "figure": 0.7,
    "exercise": 0.7,
    "question": 0.85,
    "assignment": 0.85,
    "overview": 0.85,
    "numbers": 0.85,
}

# {{method.setting}}, which is replaced by the label of that setting's control.
SETTING_PLACEHOLDER_PATTERN = re.compile(r"\{\{(?P<method>[\w-]+)\.(?P<setting>\w+)\}\}")
# ![text](path) or ![text](<path>). A URL has a colon, and is left to the Markdown renderer.
LOCAL_IMAGE_PATTERN = re.compile(r"""!\[.*\]\(<?(?P<path>[^:>]+?)>?(?: +["'].*["'])?\)""")


@dataclass(frozen=True)
class _Heading:
    level: int
    text: str


def find_lesson_files(lessons_directory: Path | None = None) -> dict[str, Path]:
    """Return the bundled lessons and then the user's, by file stem.

    A user's lesson replaces a bundled lesson that has the same stem.

    Args:
        lessons_directory: The user's lessons. None is `paths.get_lessons_directory()`.
    """
    user_directory = lessons_directory or paths.get_lessons_directory()
    return {
        path.stem: path
        for directory in (BUNDLED_DIRECTORY, user_directory.absolute())
        for path in sorted(directory.glob("[!.]*"))
        if path.suffix.lower() == ".md"
    }


def read_lesson(path: Path, *, check_model_views: bool | None = None) -> Lesson:
    """Read and validate a lesson file.

    Args:
        path: The Markdown file.
        check_model_views: Whether to validate the names of model views, which imports torch,
            and the controls of demos, which loads their results. None validates them unless the
            lesson is bundled.

    Raises:
        LessonError: It has one message for each invalid block.
    """
    if check_model_views is None:
        check_model_views = path.parent != BUNDLED_DIRECTORY
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise LessonError(f"{path.name} is not valid UTF-8; save it with that encoding.") from None
    except OSError as error:
        raise LessonError(f"Cannot read {path.name} ({error.strerror}); check the file.") from None
    return _parse_lesson(text, path, check_model_views=check_model_views)


@lru_cache(maxsize=LESSON_CACHE_SIZE)
def _parse_lesson(text: str, path: Path, *, check_model_views: bool) -> Lesson:
    parser = _ElementParser(path.parent, check_model_views)
    elements = list(parser.iterate_elements(text))
    if parser.errors:
        raise LessonError(
            *(f"{path.name}, line {number}: {reason}" for number, reason in sorted(parser.errors))
        )

    title = path.stem
    preamble: list[Block] = []  # The blocks before the first step.
    steps: list[Step] = []
    overview = Overview()
    for element in elements:
        if isinstance(element, Overview):
            overview = element
        elif not isinstance(element, _Heading):
            blocks = steps[-1].blocks if steps else preamble
            blocks.append(element)
        elif element.level == 1:
            title = element.text
        else:
            steps.append(Step(element.text, blocks=[]))

    # A preamble of text alone is the description. Any other preamble becomes the first step.
    match preamble:
        case [] if steps:
            return Lesson(title, "", steps, overview)
        case [str(description)] if steps:
            return Lesson(title, description, steps, overview)
        case _:
            return Lesson(title, "", [Step("Start", preamble), *steps], overview)


@dataclass
class _ElementParser:
    """Splits a lesson's text, and collects the line number and reason of each error."""

    base_directory: Path
    check_model_views: bool
    errors: list[tuple[int, str]] = field(default_factory=list)
    has_assignment: bool = False

    def iterate_elements(self, text: str) -> Iterator[_Heading | Overview | Block]:
        """Yield the headings and special blocks, and the unmodified Markdown between them."""
        lines = text.split("\n")
        for index, line in enumerate(lines):
            with self._record_error(index + 1):
                lines[index] = SETTING_PLACEHOLDER_PATTERN.sub(_format_setting_label, line)

        tokens = MarkdownIt().parse("\n".join(lines))
        next_line = 0
        for token, next_token in zip_longest(tokens, tokens[1:]):
            if token.level > 0 or token.map is None:
                continue
            # The text of a heading or a paragraph is in the token that follows its opening tag.
            inline_text = next_token.content if next_token else ""
            start_line, end_line = token.map
            element = None
            with self._record_error(start_line + 1):
                element = self._parse_element(token, inline_text)
            if element is None:
                continue
            yield from _extract_markdown(lines[next_line:start_line])
            yield element
            next_line = end_line
        yield from _extract_markdown(lines[next_line:])

    @contextmanager
    def _record_error(self, line_number: int) -> Iterator[None]:
        try:
            yield
        except LineError as error:
            self.errors.append((line_number + error.line_offset, str(error)))
        except InputError as error:
            self.errors.append((line_number, str(error)))

    def _parse_element(self, token: Token, inline_text: str) -> _Heading | Overview | Block | None:
        """Parse a top-level token. Return None if it is ordinary Markdown."""
        if token.tag == "h1":
            return _Heading(level=1, text=inline_text)
        if token.tag == "h2":
            return _Heading(level=2, text=inline_text)
        if token.tag == "p" and (image_match := LOCAL_IMAGE_PATTERN.fullmatch(inline_text)):
            path = self.base_directory / image_match["path"].replace("%20", " ")
            validate_image(path)
            return path

        return self._parse_fence(token)

    def _parse_fence(self, token: Token) -> Overview | Block | None:
        """Parse a fenced block. Return None if it is code, or if `token` is no fence."""
        block_type = token.info.strip().partition(" ")[0]
        builders: dict[str, Callable[[dict[str, Any]], Overview | Block]] = {
            "figure": self._build_figure,
            "exercise": self._build_exercise,
            "question": self._build_question,
            "assignment": self._build_assignment,
            "overview": partial(validate_fields, Overview),
            "numbers": _build_quoted_numbers,
        }
        if block_type == "diagram":
            return parse_diagram(token.content)
        if block_type in builders:
            return parse_toml_block(token.content, builders[block_type])
        for name, min_similarity in BLOCK_TYPES.items():
            if get_close_matches(block_type.lower(), [name], cutoff=min_similarity):
                raise make_unknown_name_error("block type", block_type, BLOCK_TYPES)
        return None

    def _build_figure(self, fields: dict[str, Any]) -> Figure:
        figure = validate_fields(Figure, fields)
        validate_figure(figure, check_model_views=self.check_model_views)
        return figure

    def _build_exercise(self, fields: dict[str, Any]) -> Exercise:
        exercise = validate_fields(Exercise, fields | {"base_directory": self.base_directory})
        validate_exercise(exercise)
        return exercise

    def _build_question(self, fields: dict[str, Any]) -> Question:
        question = validate_fields(Question, fields)
        validate_question(question, check_model_views=self.check_model_views)
        return question

    def _build_assignment(self, fields: dict[str, Any]) -> Assignment:
        if self.has_assignment:
            raise InputError("A lesson can have one assignment; move this one to another lesson.")
        self.has_assignment = True
        assignment = validate_fields(Assignment, fields | {"base_directory": self.base_directory})
        validate_assignment(assignment)
        return assignment


def _build_quoted_numbers(fields: dict[str, Any]) -> QuotedNumbers:
    sources: dict[str, NumberSource | str] = {}
    for phrase, source in fields.items():
        with attribute_errors(phrase):
            is_reason = isinstance(source, str)
            sources[phrase] = source if is_reason else validate_fields(NumberSource, source)
    return QuotedNumbers(sources)


def _format_setting_label(placeholder: re.Match[str]) -> str:
    return f"**{get_setting_label(placeholder['method'], placeholder['setting'])}**"


def _extract_markdown(lines: list[str]) -> Iterator[str]:
    markdown = "\n".join(lines).strip()
    if markdown:
        yield markdown
