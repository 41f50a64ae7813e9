"""Recognizing the columns of a table that are not measurements, by their names and values."""

import re
from collections import Counter
from enum import StrEnum

import numpy as np

UNNAMED_COLUMN = "unnamed"  # The name of a column whose header cell is empty.
# A missing value as R, Excel, pandas and SQL write it. "None" is a common class name.
MISSING_CELLS = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")

# Names are compared in the form that `normalize_column_name` returns.
# These columns replace the classes of the subdirectories. Earlier names take precedence.
PRIMARY_LABEL_NAMES = ("label", "labels", "class")
# These columns give the classes only if nothing else does.
SECONDARY_LABEL_NAMES = (
    *("class name", "classname", "label name", "class label", "true label", "true class"),
    *("ground truth", "classes", "target", "targets", "target name", "species", "category"),
    *("class id", "label id", "category id"),
)
SPLIT_NAME = "split"
OBJECT_ID_NAMES = ("object id", "objectid")

_LABEL_NAMES = (*PRIMARY_LABEL_NAMES, *SECONDARY_LABEL_NAMES, "cluster", "group")
_ROW_INDEX_PATTERN = re.compile(rf"{UNNAMED_COLUMN}( \d+)*")  # Also pandas' "Unnamed: 0".
_IDENTIFIER_PATTERN = re.compile(r"index|item|row|objectid|(.* )?id")
# A column of integers whose name ends in one of these words is not a measurement.
_LABEL_WORDS = frozenset(
    "label labels class target category cluster group type kind variety diagnosis outcome "  # noqa: SIM905
    "condition treatment segment truth gt prediction predicted pred fold batch".split()
)
_IDENTIFIER_WORDS = frozenset(
    "ids idx index key code serial barcode zip zipcode postcode uid rowid "  # noqa: SIM905
    "subject patient participant customer user sample specimen record case plate well frame "
    "date timestamp respondent student employee person member client donor animal".split()
)
# These words also end the names of counts, such as "copy number".
_NUMBER_WORDS = frozenset(("no", "nr", "num", "number"))

# Empirical thresholds of the rules that use the values.
_MIN_ROW_COUNT = 5  # In fewer rows, a measurement often counts up by chance.
_MIN_EXPECTED_COLLISION_COUNT = 10  # Random integers are then distinct with probability e^-10.
_MIN_UNIT_STEP_FRACTION = 0.75
_MIN_SERIAL_DIGIT_COUNT = 10
_MIN_LEADING_SERIAL_DIGIT_COUNT = 7  # In the first numeric column, where identifiers usually are.
_MIN_SAMPLES_PER_CODE = 3
_MAX_ARBITRARY_CODE_COUNT = 10
_MAX_CODE_COLUMN_COUNT = 5
_MIN_SERIES_LENGTH = 3


class Role(StrEnum):
    """Why a column is not a coordinate. The values appear in notes."""

    LABEL = "labels or category codes"
    IDENTIFIER = "identifiers or counters"
    SPLIT = "split"
    TEXT = "text"
    SCALAR = "beside the vector column"


def normalize_column_name(name: str) -> str:
    """Return the lowercase words of a name: "object id" for "ObjectID" and for "object_id"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def is_row_index_name(name: str) -> bool:
    """Return whether `name` is that of the row index that pandas or R writes."""
    return _ROW_INDEX_PATTERN.fullmatch(normalize_column_name(name)) is not None


def find_role_by_name(name: str) -> Role | None:
    """Return the role that a column has whatever its values, if its name gives it one."""
    words = normalize_column_name(re.sub(r" \(\d+\)$", "", name))  # The suffix of a repeated name.
    if words in _LABEL_NAMES:
        return Role.LABEL
    if words in (SPLIT_NAME, "is test", "is train"):
        return Role.SPLIT
    if is_row_index_name(name) or _IDENTIFIER_PATTERN.fullmatch(words) or name == "#":
        return Role.IDENTIFIER
    return None


def infer_roles(columns: dict[str, np.ndarray]) -> dict[str, Role]:
    """Return the role of each numeric column whose values are identifiers or class codes.

    Args:
        columns: The numeric columns that have no role by name, each of shape (n_samples,).
    """
    axis_names = [name for pair in ("xy", "XY") if set(pair) <= set(columns) for name in pair]
    integer_columns = {
        name: values
        for name, values in columns.items()
        if name not in axis_names and (values == np.round(values)).all()
    }
    roles = {}
    for name, values in integer_columns.items():
        last_word = normalize_column_name(name).rpartition(" ")[2]
        if last_word in _LABEL_WORDS:
            roles[name] = Role.LABEL
        elif _is_named_identifier(name, values) or _is_counter(values) or _is_serial(name, columns):
            roles[name] = Role.IDENTIFIER

    remaining_columns = {name: values for name, values in columns.items() if name not in roles}
    code_names = [
        name for name, values in integer_columns.items() if name not in roles and _is_code(values)
    ]
    return roles | dict.fromkeys(_select_label_codes(code_names, remaining_columns), Role.LABEL)


def _is_named_identifier(name: str, values: np.ndarray) -> bool:
    """Detect an identifier among integer columns by the end of its name."""
    *_, previous_word, last_word = ["", "", *normalize_column_name(name).split()]
    if last_word not in _NUMBER_WORDS:
        return last_word in _IDENTIFIER_WORDS
    is_unique = len(np.unique(values)) == len(values)
    is_sorted = bool((np.diff(values) >= 0).all())
    return previous_word in ("", *_IDENTIFIER_WORDS) or is_unique or is_sorted


def _is_counter(values: np.ndarray) -> bool:
    """Detect a running number, even if rows were shuffled, filtered or concatenated."""
    n_samples = len(values)
    if n_samples < _MIN_ROW_COUNT:
        return False
    if np.mean(np.diff(values) == 1) >= _MIN_UNIT_STEP_FRACTION:
        return True
    steps = np.diff(np.sort(values))
    if not steps.all():
        return False
    # The birthday problem: measurements that lie this densely would repeat a value.
    expected_collision_count = n_samples**2 / (2 * steps.sum() / steps.min())
    return bool(np.ptp(steps) == 0 or expected_collision_count >= _MIN_EXPECTED_COLLISION_COUNT)


def _is_serial(name: str, columns: dict[str, np.ndarray]) -> bool:
    """Detect long integers of one length, such as barcodes, that exceed all other columns."""
    minimum, maximum = columns[name].min(), columns[name].max()
    digit_count = len(f"{minimum:.0f}")
    is_first = name == next(iter(columns))
    min_digit_count = _MIN_LEADING_SERIAL_DIGIT_COUNT if is_first else _MIN_SERIAL_DIGIT_COUNT
    if minimum < 0 or digit_count < min_digit_count or maximum >= 10.0**digit_count:
        return False
    other_maxima = [np.abs(values).max() for other, values in columns.items() if other != name]
    return bool(other_maxima and 1000 * np.median(other_maxima) < minimum)


def _is_code(values: np.ndarray) -> bool:
    """Detect a few repeated integers, or many that number well-filled classes from 0 or 1."""
    codes, counts = np.unique(values, return_counts=True)
    if len(codes) < 2 or len(values) < _MIN_SAMPLES_PER_CODE * len(codes):
        return False
    is_enumeration = abs(codes[0]) <= 1 and np.ptp(codes) == len(codes) - 1
    is_well_filled = counts.min() >= _MIN_SAMPLES_PER_CODE
    return len(codes) <= _MAX_ARBITRARY_CODE_COUNT or bool(is_enumeration and is_well_filled)


def _select_label_codes(code_names: list[str], columns: dict[str, np.ndarray]) -> list[str]:
    """Return the code columns that are exceptions in their table.

    In a table of ratings, pixels or one-hot features, small integers are the measurements. There,
    only a column outside the numbered series (q1, q2, q3) is an exception.
    """
    varying_count = sum(np.ptp(values) > 0 for values in columns.values())
    stems = {name: re.sub(r"\d+", "", name) for name in columns}
    if len(code_names) <= min(_MAX_CODE_COLUMN_COUNT, varying_count - len(code_names)):
        # A series that consists of small integers is a block of ratings.
        stem_counts = Counter(stems[name] for name in code_names)
        return [name for name in code_names if stem_counts[stems[name]] < _MIN_SERIES_LENGTH]
    [(series_stem, series_length)] = Counter(stems.values()).most_common(1)
    if series_length < max(_MIN_SERIES_LENGTH, len(columns) / 2 + 1):
        return []
    return [name for name in code_names if stems[name] != series_stem]
