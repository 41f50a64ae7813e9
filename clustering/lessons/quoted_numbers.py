"""Check the numbers in a step's text against the sources that its `numbers` block names."""

import re
from collections.abc import Iterator, Mapping, Sequence
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np

from clustering.exceptions import InputError, make_unknown_name_error
from clustering.lessons.assignments import Assignment
from clustering.lessons.demos import load_demo, select_options
from clustering.lessons.exercises import Exercise, compute_measures
from clustering.lessons.schema import NumberSource, Question, QuotedNumbers, Step
from clustering.methods.density_peaks.settings import WindowSettings
from clustering.methods.registry import get_method
from clustering.runs.examples import load_examples
from clustering.runs.result import load_result
from clustering.runs.run import Run
from clustering.studies.result_tables import build_result_tables
from clustering.studies.store import load_bundled_results, load_bundled_studies

EPSILON = 1e-9
NUMBER_WORDS = {
    word: value
    for value, word in enumerate(
        ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"], start=1
    )
}
DIGITS = r"(?<![\w.])[−-]?\d+(?:,\d{3})*(?:\.\d+)?%?(?!\w|-D)"
DIGITS_PATTERN = re.compile(DIGITS)
NUMBER_PATTERN = re.compile(rf"{DIGITS}|\b(?:{'|'.join(NUMBER_WORDS)})\b", re.IGNORECASE)
# Digits that measure nothing: in a formula, code, a link, a list marker, a year or a reference.
IGNORED_TEXT_PATTERN = re.compile(
    r"\$\$.*?\$\$|\$[^$]*\$|`+[^`]*`+|\]\([^)]*\)|^ *\d+\. |\((?:19|20)\d\d\)"
    r"|\b(?:[Ll]esson|Table|Figure) \d+",
    re.DOTALL | re.MULTILINE,
)


class Number(NamedTuple):
    """A number in a text. `rounding_error` is half a unit of its last decimal, if it has any."""

    value: float
    rounding_error: float


def parse_number(text: str) -> Number:
    """Parse a match of `NUMBER_PATTERN`, such as "3,000", "4.7%" or "five"."""
    if text.lower() in NUMBER_WORDS:
        return Number(NUMBER_WORDS[text.lower()], rounding_error=0)
    scale = 0.01 if text.endswith("%") else 1
    digits = text.removesuffix("%").replace(",", "").replace("−", "-")
    decimal_count = len(digits.partition(".")[2])
    is_exact = decimal_count == 0 and scale == 1  # "β = 0" must not pass for a β of 0.4.
    return Number(float(digits) * scale, 0 if is_exact else 10**-decimal_count * scale / 2)


def find_wrong_numbers(step: Step, exercise_runs: Sequence[Run] | None) -> list[str]:
    """Return a message for each phrase whose number differs from its source.

    Args:
        step: The step to check.
        exercise_runs: The finished runs of its first exercise. None skips what is quoted of them.
    """
    text = _extract_text(step)
    messages = []
    for phrase, source in get_number_sources(step).items():
        try:
            if not _compile_phrase(phrase).search(text):
                raise InputError("The step's text does not contain it.")
            if not isinstance(source, str) and not (source.run and exercise_runs is None):
                _validate_phrase(phrase, source, exercise_runs or [])
        except InputError as error:
            messages.append(f"“{phrase}”: {error}")
    return messages


def find_unsourced_numbers(step: Step) -> list[str]:
    """Return the numbers, written in digits, that are in no phrase of the `numbers` block."""
    text = _extract_text(step)
    spans = [
        match.span()
        for phrase in get_number_sources(step)
        for match in _compile_phrase(phrase).finditer(text)
    ]
    return [
        number[0]
        for number in DIGITS_PATTERN.finditer(text)
        if not any(start <= number.start() and number.end() <= end for start, end in spans)
    ]


def get_number_sources(step: Step) -> dict[str, NumberSource | str]:
    """Return the source of each phrase in the step's `numbers` blocks."""
    blocks = [block for block in step.blocks if isinstance(block, QuotedNumbers)]
    return {phrase: source for block in blocks for phrase, source in block.sources.items()}


def _compile_phrase(phrase: str) -> re.Pattern[str]:
    """Return a pattern that does not match inside a longer number: "ζ = 1" is not in "ζ = 16"."""
    return re.compile(rf"(?<!\d)(?<!\d[.,]){re.escape(phrase)}(?![.,]?\d)")


def _extract_text(step: Step) -> str:
    """Return the prose of a step on one line, without emphasis marks."""
    texts = [IGNORED_TEXT_PATTERN.sub(" ", text) for text in _iterate_texts(step)]
    return " ".join(" | ".join(texts).replace("*", "").split())


def _iterate_texts(step: Step) -> Iterator[str]:
    for block in step.blocks:
        match block:
            case str():
                yield block
            case Exercise():
                yield from (block.question, *block.choices, *block.run_overrides, block.answer)
            case Question():
                yield from (block.question, *block.choices, block.instructions, block.answer)
            case Assignment():
                yield from (block.task, *block.run_names)


def _validate_phrase(phrase: str, source: NumberSource, exercise_runs: Sequence[Run]) -> None:
    """Check that the last number is the source's value, and any other is that or a setting."""
    numbers = [parse_number(text) for text in NUMBER_PATTERN.findall(phrase)]
    if not numbers:
        raise InputError("It contains no number.")
    values = _read_values(source, exercise_runs)
    actual = _look_up("value", source.value, values)
    if not isinstance(actual, int | float):
        raise InputError(f"{source.value} is {actual!r}, which is not a number.")

    *input_numbers, quoted = numbers
    if not abs(actual - quoted.value) <= max(source.tolerance, quoted.rounding_error) + EPSILON:
        raise InputError(f"{source.value} is {actual:g}.")
    for number in input_numbers:
        if number.value not in (quoted.value, *source.settings.values()):
            raise InputError(f"{number.value:g} is not among its settings.")


def _look_up[T](category: str, name: str, entries: Mapping[str, T]) -> T:
    if name not in entries:
        raise make_unknown_name_error(category, name, entries)
    return entries[name]


def _read_values(source: NumberSource, exercise_runs: Sequence[Run]) -> dict[str, Any]:
    """Return everything that can be quoted of a source, by name."""
    if source.demo:
        return _read_demo_values(source)
    if source.study:
        return _read_study_values(source)
    if source.method:
        return get_method(source.method).settings_class().model_dump()
    if source.example:
        return _read_run_values(_look_up("example", source.example, load_examples()), source)
    runs_by_letter = dict(zip(ascii_uppercase, exercise_runs, strict=False))
    return _read_run_values(_look_up("run", source.run, runs_by_letter), source)


def _read_run_values(run: Run, source: NumberSource) -> dict[str, Any]:
    result = load_result(run)
    dataset = result.dataset
    values = run.config.settings | {
        "samples": len(dataset),
        "classes": len(dataset.class_names),
        "dimensions": int(np.prod(dataset.input_shape)),
        "image_width": dataset.input_shape[-1],
    }
    if not source.settings:
        return values | compute_measures(run, result)
    # As in a gamma figure, the settings select other centers in the run's decision graph.
    window = WindowSettings.from_mapping(run.config.settings | source.settings)
    center_indices, _ = result.decision_graph.partition(
        window.rule, window.half_window, window.jump
    )
    return values | window.model_dump() | {"k": len(center_indices)}


def _read_demo_values(source: NumberSource) -> dict[str, Any]:
    """Return the value of each control, and each number that the demo shows at that stop."""
    demo = load_demo(source.demo)
    values = {name: option.value for name, option in select_options(demo, source.settings).items()}
    readout = demo.readout.compute(*(values[control.name] for control in demo.readout.controls))
    for number in readout["numbers"]:
        text = number["value"]
        values[number["label"]] = parse_number(text).value if DIGITS_PATTERN.match(text) else text
    return values


def _read_study_values(source: NumberSource) -> dict[str, Any]:
    """Return the mean scores of one cell. The default is the study's first cell."""
    _look_up("study", source.study, load_bundled_studies())
    results = load_bundled_results(source.study)
    if results is None:
        raise InputError(f"The study {source.study} has no bundled results.")
    tables = {table.spec.title: table for table in build_result_tables(results)}
    table = _look_up("table", source.table or next(iter(tables)), tables)
    rows = {row.name: row for row in table.spec.rows}
    row = _look_up("row", source.row or next(iter(rows)), rows)
    dataset = source.data or table.spec.datasets[0]
    cells = [table.get_cell(row.name, dataset, score) for score in table.scores]
    return {cell.score: cell.mean for cell in cells} | {"seeds": len(cells[0].values)}
