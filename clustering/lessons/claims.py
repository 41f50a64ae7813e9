"""Claims: the comparisons that an exercise's answer relies on, such as "A.acc > B.acc + 0.2".

Each operand is a run's measure, a number, or their sum. The runs are A, B, ... in file order.
Claims are matched by a regular expression, and are never passed to `eval`.
"""

import math
import operator
import re
from collections.abc import Mapping, Sequence
from string import ascii_uppercase

from clustering.exceptions import InputError, make_unknown_name_error
from clustering.metrics.names import LESSON_METRICS

type Measures = Mapping[str, float | None]

COMPARISONS = {"<": operator.lt, ">": operator.gt, "=": operator.eq}
CLAIM_PATTERN = re.compile(r"(?P<left>[^<>=]+)(?P<comparison>[<>=])(?P<right>[^<>=]+)")
OPERAND_PATTERN = re.compile(r"(?:(?P<run>[A-Z])\.(?P<measure>\w+))?(?P<offset>[+-]?\d*\.?\d+)?")


def evaluate_claim(claim: str, measures_by_run: Sequence[Measures]) -> bool:
    """Return whether a claim holds. It is false if a run lacks a measure that the claim uses.

    Raises:
        InputError: The claim is malformed, or names an unknown run or measure.
    """
    syntax_error = InputError(
        f"Cannot parse the claim {claim!r}; write it like A.acc > B.acc + 0.2."
    )
    claim_match = CLAIM_PATTERN.fullmatch(claim.replace(" ", ""))
    if claim_match is None:
        raise syntax_error
    left_operand = OPERAND_PATTERN.fullmatch(claim_match["left"])
    right_operand = OPERAND_PATTERN.fullmatch(claim_match["right"])
    if left_operand is None or right_operand is None:
        raise syntax_error

    measures_by_letter = dict(zip(ascii_uppercase, measures_by_run, strict=False))
    left_value = _evaluate_operand(left_operand, measures_by_letter)
    right_value = _evaluate_operand(right_operand, measures_by_letter)
    return COMPARISONS[claim_match["comparison"]](left_value, right_value)


def _evaluate_operand(operand: re.Match[str], measures_by_letter: dict[str, Measures]) -> float:
    offset = float(operand["offset"] or 0)
    run_letter = operand["run"]
    if run_letter is None:
        return offset
    measure_name = operand["measure"]
    if measure_name not in LESSON_METRICS:
        raise make_unknown_name_error("measure", measure_name, LESSON_METRICS)
    if run_letter not in measures_by_letter:
        raise InputError(
            f"Unknown operand {run_letter}.{measure_name}; the runs are "
            f"{', '.join(measures_by_letter)}."
        )
    value = measures_by_letter[run_letter].get(measure_name)
    return math.nan if value is None else value + offset
