"""Lessons: the list of lessons, or one step of the selected lesson."""

from clustering.execution.run_queue import get_run_queue
from clustering.lessons.parser import find_lesson_files
from clustering.ui.layout import Page, render_page
from clustering.ui.lessons.navigation import (
    get_selected_lesson_name,
    render_lesson,
    render_lesson_list,
)
from clustering.ui.session import get_lessons_directory

with render_page(Page.LESSONS):
    lesson_files = find_lesson_files(get_lessons_directory())
    lesson_name = get_selected_lesson_name(lesson_files)
    if lesson_name is None:
        render_lesson_list(lesson_files)
    else:
        render_lesson(lesson_name, lesson_files[lesson_name])
    get_run_queue().ensure_started()  # so that the first exercise does not wait for the worker
