"""The one-sentence conclusion of a result table."""

from collections import defaultdict

from clustering.metrics.names import STUDY_METRICS
from clustering.metrics.significance import Interval
from clustering.studies.result_tables import Cell, ResultTable

MAX_NAMED_ROWS = 3

# Labels that are neither acronyms nor names, as they are written inside a sentence.
_LOWERCASE_LABELS = {
    "silhouette": "the silhouette",
    "test_error": "the test error",
    "dead_units": "the fraction of dead units",
    "seconds": "the duration in seconds",
}


def format_interval(interval: Interval, score: str, *, is_difference: bool = False) -> str:
    """Format an interval like "+0.056 (95% CI +0.041 to +0.071)"."""
    estimate, low, high = (
        format_score(value, score, is_difference=is_difference) for value in interval
    )
    return f"{estimate} (95% CI {low} to {high})"


def format_score(value: float, score: str, *, is_difference: bool = False) -> str:
    """Format a score with its precision, or a difference of scores with its sign too."""
    sign_option = "+" if is_difference else ""
    return f"{value:{sign_option}z.{STUDY_METRICS[score].decimals}f}".replace("-", "−")


def describe_conclusion(table: ResultTable, score: str) -> str:
    """Say which rows differ from the reference, and give the largest difference.

    Returns an empty string while the table has no scores.
    """
    cells = [cell for row in table.build_grid(score) for cell in row if cell.values]
    if not cells:
        return ""
    label = STUDY_METRICS[score].label
    intervals = [(cell, interval) for cell in cells if (interval := cell.difference_interval)]
    if not intervals:
        means = [cell.mean or 0.0 for cell in cells]
        low, high = format_score(min(means), score), format_score(max(means), score)
        extent = f"is {low}" if low == high else f"ranges from {low} to {high}"
        return f"{label} {extent}; {_explain_missing_test(table, cells)}."

    significant = [(cell, interval) for cell, interval in intervals if cell.verdict != "same"]
    cell, interval = max(significant or intervals, key=lambda pair: abs(pair[1].estimate))
    difference = format_interval(interval, score, is_difference=True)
    if cell.published_difference is not None:
        published = format_score(cell.published_difference, score, is_difference=True)
        difference += f", where the paper has {published}"
    subject = f"“{cell.variant}”"
    if len(table.spec.datasets) > 1:
        subject += f" on {cell.dataset}"

    label = _LOWERCASE_LABELS.get(score, label)
    opening = f"Compared with “{table.reference}”,"
    if len(intervals) == 1:
        finding = "a significant difference" if significant else "no significant difference"
        return f"{opening} {subject} makes {finding} in {label}: {difference}."
    if not significant:
        return (
            f"{opening} no row differs significantly in {label}; "
            f"the largest difference is that of {subject}: {difference}."
        )
    findings = [
        f"{direction} {_list_rows(table, matches)}"
        for direction in ("higher", "lower")
        if (matches := [cell for cell, _ in significant if cell.verdict == direction])
    ]
    return (
        f"{opening} {label} is significantly {', and '.join(findings)}; "
        f"it differs most for {subject}: {difference}."
    )


def _list_rows(table: ResultTable, cells: list[Cell]) -> str:
    """Name the rows of `cells` with their datasets, or count the rows if that is shorter."""
    datasets_by_variant = defaultdict(list)
    for cell in cells:
        datasets_by_variant[cell.variant].append(cell.dataset)
    has_long_names = len(table.spec.sweep) > 1
    if has_long_names or len(datasets_by_variant) > MAX_NAMED_ROWS:
        is_partial = len(cells) < len(datasets_by_variant) * len(table.spec.datasets)
        extent = ", on at least one dataset" if is_partial else ""
        return f"for {len(datasets_by_variant)} of {len(table.spec.rows) - 1} rows{extent}"
    names = [
        f"“{variant}”"
        if len(datasets) == len(table.spec.datasets)
        else f"“{variant}” (on {', '.join(datasets)})"
        for variant, datasets in datasets_by_variant.items()
    ]
    return f"for {' and '.join(names)}"


def _explain_missing_test(table: ResultTable, cells: list[Cell]) -> str:
    if len(table.spec.rows) == 1:
        return "there is no other row to compare with"
    if not all(cell.is_comparable for cell in cells):
        return "it cannot rank these rows"
    return "there are too few results for a test"
