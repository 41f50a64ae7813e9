"""Select the runs to compare, from a menu or from a table."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from clustering.runs.naming import label_runs
from clustering.runs.run import Run
from clustering.ui.components.run_selector import validate_run_id
from clustering.ui.components.run_table import get_selected_rows, render_run_table
from clustering.ui.layout import Page, render_page_link
from clustering.ui.query_params import read_query_param, write_query_param
from clustering.ui.session import (
    COMPARED_RUN_IDS,
    SessionVariable,
    get_workspace,
    select_compared_runs,
)

MIN_RUN_COUNT = 2
MAX_RUN_COUNT = 6

RUN_MENU = SessionVariable[list[str]]("compare_menu")
RUN_TABLE = SessionVariable[Any]("compare_table")


def render_compared_runs_selector() -> list[Run]:
    """Render the selectors and return the selected runs. Stop the page if there are too few."""
    runs_by_id = get_workspace().list_finished_runs()
    if len(runs_by_id) < MIN_RUN_COUNT:
        st.info(
            "A comparison needs two finished runs. Train one, change one thing, and train again."
        )
        render_page_link(Page.TRAIN, "Train a run")
        st.stop()

    selected_ids = _sync_selection_with_url(runs_by_id)
    RUN_MENU.set(selected_ids)
    st.multiselect(
        "Runs",
        list(runs_by_id),
        format_func=label_runs(list(runs_by_id.values())).__getitem__,
        key=RUN_MENU.key,
        max_selections=MAX_RUN_COUNT,
        on_change=lambda: select_compared_runs(RUN_MENU.get_required()),
    )
    expander = st.expander("Or select from a table of all runs", on_change="rerun")
    if expander.open:
        with expander:
            _render_selection_table(runs_by_id, selected_ids)

    if len(selected_ids) < MIN_RUN_COUNT:
        st.info(f"Select {MIN_RUN_COUNT} to {MAX_RUN_COUNT} runs.")
        st.stop()
    return [runs_by_id[run_id] for run_id in selected_ids]


def _sync_selection_with_url(runs_by_id: Mapping[str, Run]) -> list[str]:
    """Return the distinct, existing run ids from the URL or the session, or else the default."""
    valid_ids = list(runs_by_id)
    user_run_ids = [run_id for run_id, run in runs_by_id.items() if not run.is_example]
    if len(user_run_ids) >= MIN_RUN_COUNT:
        newest_id, previous_id = user_run_ids[:MIN_RUN_COUNT]
        default_ids = [previous_id, newest_id]
    else:
        default_ids = valid_ids[:MIN_RUN_COUNT]

    def parse_run_ids(text: str) -> list[str]:
        return [validate_run_id(run_id, valid_ids) for run_id in text.split(",")]

    read_query_param("runs", COMPARED_RUN_IDS, parse_run_ids, default_ids)
    # Once the default is in the URL, a newly stored run does not replace it until the next visit.
    url_ids = st.query_params["runs"].split(",") if "runs" in st.query_params else default_ids
    requested_ids = dict.fromkeys(COMPARED_RUN_IDS.get(url_ids))
    selected_ids = [run_id for run_id in requested_ids if run_id in runs_by_id][:MAX_RUN_COUNT]
    write_query_param("runs", ",".join(selected_ids))
    return selected_ids


def _render_selection_table(runs_by_id: Mapping[str, Run], selected_ids: list[str]) -> None:
    run_ids = list(runs_by_id)
    # A table applies `selection_default` only once, so its key must change with the selection.
    table_variable = RUN_TABLE.with_scope(hash((*run_ids, *selected_ids)))

    def select_table_rows() -> None:
        select_compared_runs([run_ids[row] for row in get_selected_rows(table_variable)])

    selected_rows = [run_ids.index(run_id) for run_id in selected_ids]
    render_run_table(
        list(runs_by_id.values()),
        key=table_variable.key,
        on_select=select_table_rows,
        selection_mode="multi-row",
        selection_default={"selection": {"rows": selected_rows}},
    )
