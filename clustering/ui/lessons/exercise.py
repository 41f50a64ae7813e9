"""An exercise in three parts: predict, try, and read the explanation."""

from collections.abc import Mapping

import streamlit as st
from pydantic import BaseModel, TypeAdapter

from clustering.core.arrays import pad_to_2d
from clustering.datasets.loading import resolve_source
from clustering.exceptions import InputError
from clustering.export.csv_writer import format_csv
from clustering.lessons.exercises import Exercise
from clustering.lessons.schema import Prompt
from clustering.runs.config import RunConfig
from clustering.runs.run import Run
from clustering.ui.compare.panels import VIEW_RENDERERS, load_compared_runs, prefix_with_letters
from clustering.ui.components.action_buttons import render_delete_button
from clustering.ui.components.dataset_selector import load_dataset
from clustering.ui.components.missing_dataset import render_dataset_requirement
from clustering.ui.components.run_actions import render_rerun_link
from clustering.ui.drafts import Draft
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import Page, display_errors, render_page_link
from clustering.ui.lessons.point_canvas import Points, render_point_canvas
from clustering.ui.lessons.prompt import render_explanation, render_response_input
from clustering.ui.lessons.runs import (
    render_measure_table,
    render_unfinished_runs,
    start_lesson_run,
)
from clustering.ui.lessons.work import LessonWork
from clustering.ui.session import get_workspace, make_key

POINTS_FILE_NAME = "my points.csv"
MIN_POINT_COUNT = 5


class Attempt(BaseModel):
    """The last click on Run.

    Attributes:
        run_ids: The runs that it started, by their names in the exercise.
        drawn_points: The points that they cluster, or None for the exercise's datasets.
    """

    run_ids: dict[str, str] = {}
    drawn_points: Points | None = None


DRAWING = Draft[Points | None](("exercise_drawing",), TypeAdapter(Points | None))
ATTEMPT = Draft.declare("exercise_attempt", Attempt)


def render_exercise(work: LessonWork, prompt: Prompt, exercise: Exercise, key: str) -> None:
    """Render the question, the Run button with its results, and the collapsed answer."""
    configs = exercise.build_run_configs()
    drawing_draft = DRAWING.with_scope(*_get_scope(work, exercise))
    attempt_draft = ATTEMPT.with_scope(*_get_scope(work, exercise))

    def clear_drafts() -> None:
        work.write_response(prompt, "")
        drawing_draft.clear()
        attempt_draft.clear()

    with st.container(border=True):
        render_response_input(work, prompt, "1. Predict.", key)
        sources = dict.fromkeys(config.dataset_source for config in configs.values())
        if not all(render_dataset_requirement(name, make_key("download", key)) for name in sources):
            return
        drawn_points = _render_canvas(configs, drawing_draft, key) if exercise.has_canvas else None

        has_enough_points = drawn_points is None or len(drawn_points) >= MIN_POINT_COUNT
        controls = st.container(horizontal=True, vertical_alignment="center")
        with controls:
            st.markdown("**2. Try.**", width="content")
            is_clicked = st.button(
                "Run",
                type="primary",
                icon=":material/play_arrow:",
                key=make_key("run", key),
                width=120,
                disabled=not has_enough_points,
                on_click=display_errors()(lambda: work.finalize_prediction(prompt)),
            )
            if has_enough_points:
                st.caption(escape_markdown(" · ".join(configs)))
            else:
                st.write("Draw some points first, or press Reset.")

        with st.container(), display_errors():
            if is_clicked and has_enough_points:
                attempt_draft.set(_start_runs(configs, drawn_points))
            attempt = attempt_draft.get(Attempt())
            if attempt.drawn_points == drawn_points:
                _render_runs(exercise, attempt, key)
            elif attempt.run_ids and has_enough_points:
                st.info("The points have changed. Press Run to cluster them.")
        render_explanation(work, prompt, "3. See why", key)

        has_runs = bool(attempt_draft.get(Attempt()).run_ids)
        if work.read_response(prompt).text or drawn_points is not None or has_runs:
            with controls:
                render_delete_button(
                    "Start over",
                    "Clear your work on this exercise? Its runs stay on the Runs page.",
                    clear_drafts,
                    key=make_key("clear", key),
                    confirm_label="Clear my work",
                )


def find_exercise_runs(work: LessonWork, exercise: Exercise) -> dict[str, Run]:
    """Return the runs of the user's last attempt that still exist, by name."""
    return _find_runs(ATTEMPT.with_scope(*_get_scope(work, exercise)).get(Attempt()))


def _get_scope(work: LessonWork, exercise: Exercise) -> tuple[str, ...]:
    """Identify an exercise by its runs: if the lecturer changes them, old ones do not apply."""

    def describe_runs(other: Exercise) -> str:
        return other.model_dump_json(include={"base_template", "run_overrides"})

    description = describe_runs(exercise)
    equivalents = [other for other in work.lesson.exercises if describe_runs(other) == description]
    return work.name, description, str(equivalents.index(exercise))


def _render_canvas(
    configs: Mapping[str, RunConfig], drawing: Draft[Points | None], key: str
) -> Points | None:
    """Render a canvas that starts with the points of the first run's dataset."""
    first_config = next(iter(configs.values()))
    dataset = load_dataset(resolve_source(first_config.dataset_source))
    if not dataset.is_low_dimensional:
        raise InputError(
            "An exercise with sketch = true needs a dataset of 2-D points; "
            "change its data, or remove sketch."
        )
    return render_point_canvas(pad_to_2d(dataset.values), drawing, make_key("canvas", key))


def _start_runs(configs: Mapping[str, RunConfig], drawn_points: Points | None) -> Attempt:
    """Queue or reuse each run. If the student drew points, they replace the dataset."""
    updates = {}
    if drawn_points is not None:
        csv_content = format_csv([("x", "y"), *drawn_points])
        upload = get_workspace().save_upload([(POINTS_FILE_NAME, csv_content)])
        updates["dataset_source"] = str(upload.dataset_path)

    run_ids = {
        name: start_lesson_run(config.model_copy(update=updates), is_upload=bool(updates)).id
        for name, config in configs.items()
    }
    return Attempt(run_ids=run_ids, drawn_points=drawn_points)


def _find_runs(attempt: Attempt) -> dict[str, Run]:
    user_runs = get_workspace().list_user_runs() if attempt.run_ids else []
    runs_by_id = {run.id: run for run in user_runs}
    return {
        name: runs_by_id[run_id] for name, run_id in attempt.run_ids.items() if run_id in runs_by_id
    }


def _render_runs(exercise: Exercise, attempt: Attempt, key: str) -> None:
    """Render the runs' progress, the first run that failed or was stopped, or the results."""
    runs = _find_runs(attempt)
    if len(runs) < len(attempt.run_ids):
        st.info("A run of this exercise was deleted. Press Run to train it again.")
        return
    if not runs or render_unfinished_runs(runs, key):
        return

    runs_by_label = dict(zip(prefix_with_letters(runs), runs.values(), strict=True))
    compared_runs = load_compared_runs(list(runs.values()), list(runs_by_label))
    VIEW_RENDERERS[exercise.view](compared_runs, make_key("result", key))
    last_run = compared_runs[-1].run
    with st.container(horizontal=True, vertical_alignment="bottom", gap="large"):
        render_measure_table(runs_by_label, exercise.measures)
        with st.container(gap=None):
            render_page_link(Page.EXPLORE, "Explore the last run", {"run": last_run.id})
            render_rerun_link(last_run.config)
