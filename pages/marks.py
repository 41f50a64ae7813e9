"""Marks: grade the files that students handed in."""

import streamlit as st

from clustering.lessons.parser import find_lesson_files
from clustering.ui.components.url_widgets import render_choice
from clustering.ui.grading.panel import render_marks
from clustering.ui.grading.sources import render_path_input, render_source_selector
from clustering.ui.layout import Page, render_page, render_page_link
from clustering.ui.session import get_lessons_directory, get_workspace

INTRODUCTION = """
Upload the `.clusterlab` files that your students handed in, or your course site's `.zip` of them.
You get one row for each file, with scores recomputed from your own labels, the changed settings,
and any copies. Nothing is added to your runs until you open a row.

A student makes the file with **Export run** on Runs, or by submitting a lesson. To check that each
configuration gives its clusters, use `clusterlab grade --rerun`.
"""

with render_page(Page.MARKS):
    title_column, lesson_column, dataset_column = st.columns([2, 1, 1], vertical_alignment="bottom")
    title_column.title("Marks", anchor=False)
    if not get_workspace().permissions.can_read_paths:
        st.info("This page is not available on a classroom server.")
        render_page_link(Page.RUNS, "Hand in a run with Export run")
        st.stop()

    with lesson_column:
        lesson_name = render_choice(
            "lesson",
            st.selectbox,
            "Lesson",
            ["", *find_lesson_files(get_lessons_directory())],
            format_func=lambda name: name or "None",
            help="Adds the lesson's answers, and its assignment's conditions.",
        )
    with dataset_column:
        dataset_path = render_path_input(
            "data",
            "Your own dataset, if any",
            "The path of your labeled copy. A dataset that has a name, such as digits, needs none.",
        )
    source = render_source_selector()
    if source is None:
        st.markdown(INTRODUCTION)
    else:
        render_marks(source, lesson_name=lesson_name, dataset_path=dataset_path)
