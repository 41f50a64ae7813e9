"""Compact text, which leaves the screen to the figure."""

from html import escape

import streamlit as st

SMALL_TEXT_STYLE = "font-size: 0.875rem; line-height: 1.35; margin: 0"


def render_small_text(text: str, heading: str = "") -> None:
    """Render plain text in a small font at full contrast, after an optional bold `heading`."""
    st.html(f'<p style="{SMALL_TEXT_STYLE}"><b>{escape(heading)}</b> {escape(text)}</p>')
