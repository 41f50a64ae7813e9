"""The marks table, and the full text of its selected rows."""

from typing import Any

import streamlit as st
from streamlit.typing import DataframeState

from clustering.grading.lesson_marks import Cell
from clustering.grading.marks import COLUMNS, MarksTable, Row
from clustering.grading.run_report import LABEL_METRICS
from clustering.lessons.schema import Prompt
from clustering.metrics.names import RUN_METRICS
from clustering.ui.components.run_table import get_selected_rows
from clustering.ui.escaping import escape_markdown
from clustering.ui.session import SessionVariable, make_key

# In CSS pixels.
HEADER_HEIGHT = 38
ROW_HEIGHT = 35
MAX_TABLE_HEIGHT = 353

# The title and width of the columns that come first, in display order. They fit 1280 pixels.
LEADING_COLUMNS = {
    "student": ("Student", 120),
    "assignment": ("Assignment", 88),
    "answered": ("Answered", 104),
    "method": ("Method", 96),
    "data": ("Dataset", 88),
    "n_clusters": ("K", 40),
    "acc": ("ACC", 54),
    "test_error": ("Test error", 72),
    "origin": ("Origin", 68),
    "problem": ("Problem", 190),
    "duplicate_of": ("Duplicate of", 110),
    "changed": ("Changed", 150),
}
OTHER_TITLES = {
    **{name: RUN_METRICS[name].label for name in LABEL_METRICS},
    "predictions_correct": "Correct predictions",
    "n_samples": "Samples",
    "n_scored": "Scored samples",
}
TEXT_COLUMN_WIDTH = 170
MAX_UNTRUNCATED_LENGTH = 25

TABLE_STATE = SessionVariable[DataframeState]("marks_table")
# A table forgets its selection on a visit to Compare, and when a file is added.
SELECTED_PATHS = SessionVariable[list[object]]("marks_selection")


def render_marks_table(table: MarksTable, key: str) -> list[Row]:
    """Render the columns that have a value in any row, and return the selected rows."""
    paths = [row["file"] for row in table.rows]
    selected_paths = SELECTED_PATHS.with_scope(key)
    table_state = TABLE_STATE.with_scope(key, hash((*paths, *table.columns)))
    selected_indices = [index for index, path in enumerate(paths) if path in selected_paths.get([])]

    # The lesson's conditions and answers precede the less important columns.
    lesson_columns = [column for column in table.columns if column not in COLUMNS]
    columns = [
        column
        for column in dict.fromkeys([*LEADING_COLUMNS, *lesson_columns, *table.columns])
        if any(row.get(column) is not None for row in table.rows)
    ]
    # The paths of a course site are too long for a cell, and a corrupt file has no student.
    labels = {row["file"]: row["student"] or row["account"] or row["file"] for row in table.rows}

    def store_selection() -> None:
        # This precedes the rerun, in which new files may change the rows.
        selected_paths.set([paths[index] for index in get_selected_rows(table_state)])

    st.dataframe(
        [
            row | {"student": labels[row["file"]], "duplicate_of": labels.get(row["duplicate_of"])}
            for row in table.rows
        ],
        column_order=list(dict.fromkeys(["student", *columns])),
        column_config={column: _build_column(column, table) for column in table.columns},
        height=min(MAX_TABLE_HEIGHT, HEADER_HEIGHT + ROW_HEIGHT * len(paths)),
        placeholder="",
        key=table_state.key,
        on_select=store_selection,
        selection_mode="multi-row",
        selection_default={"selection": {"rows": selected_indices}},
    )
    return [table.rows[index] for index in selected_indices]


def render_row_details(row: Row, table: MarksTable) -> None:
    """Render the cells of one row that are too long to read in the table."""
    with st.container(border=True, gap="xsmall", key=make_key("marks_row", hash(row["file"]))):
        student = f"**{escape_markdown(str(row['student']))}** · " if row["student"] else ""
        st.markdown(student + escape_markdown(str(row["file"])))
        if row["problem"]:
            st.error(escape_markdown(str(row["problem"])))
        findings = [row.get("violations"), row["warnings"], row["edits"]]
        if row["duplicate_of"]:
            findings.append(f"The same stored run is in {row['duplicate_of']}.")
        if any(findings):
            st.warning(escape_markdown(" ".join(str(text) for text in findings if text)))

        outcomes = [f"{name}: {row[name] or 'unknown'}" for name in table.conditions]
        texts = {
            "Conditions": "\n".join(outcomes) if outcomes and row["method"] else None,
            "Changed": row["changed"],
            "Runs": row["runs"],
            "Notes": row["notes"],
        }
        for title, text in texts.items():
            if text is not None:
                st.markdown(f"**{title}**")
                st.text(text)
        if row.get("answered") is not None:
            for column, prompt in table.prompts.items():
                badge = _format_answer_badge(row[column], prompt)
                st.markdown(f"**{column.capitalize()}.** {badge} {prompt.question}")
                if row[column] is not None:
                    st.text(row[column])


def _format_answer_badge(answer: Cell, prompt: Prompt) -> str:
    if answer is None:
        return ":gray-badge[Not answered]"
    if prompt.correct_answer is None:
        return ""
    return ":green-badge[Correct]" if answer == prompt.correct_answer else ":red-badge[Wrong]"


def _build_column(column: str, table: MarksTable) -> Any:
    title, width = LEADING_COLUMNS.get(column, (None, None))
    if title is None:
        is_word = column.isalpha() or column in table.prompts
        title = OTHER_TITLES.get(column, column.capitalize() if is_word else column)
    maximum_counts = {
        "answered": len(table.prompts),
        "predictions_correct": sum(bool(item.correct_answer) for item in table.prompts.values()),
    }
    if column in maximum_counts:
        title = f"{title}, of {maximum_counts[column]}"
    cells = [row[column] for row in table.rows]
    if any(isinstance(cell, float) for cell in cells):
        return st.column_config.NumberColumn(title, width=width, format="%.3f")
    if any(isinstance(cell, int) for cell in cells):
        return st.column_config.NumberColumn(title, width=width, format="%,d")
    is_long = any(len(str(cell)) > MAX_UNTRUNCATED_LENGTH for cell in cells)
    return st.column_config.TextColumn(
        title,
        width=width or (TEXT_COLUMN_WIDTH if is_long else None),
        help=table.prompts[column].question if column in table.prompts else None,
        pinned=column == "student",
    )
