"""Class: the answers and submissions that a classroom server's lecturer sees."""

import streamlit as st

from clustering.lessons.parser import find_lesson_files
from clustering.ui.layout import Page, render_page
from clustering.ui.lessons.class_overview import render_class_overview, render_lecturer_code_form
from clustering.ui.session import get_lessons_directory, get_workspace

with render_page(Page.CLASSROOM):
    st.title("Class", anchor=False)
    if get_workspace().permissions.can_view_class:
        render_class_overview(find_lesson_files(get_lessons_directory()))
    else:
        render_lecturer_code_form()
