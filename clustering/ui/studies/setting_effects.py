"""A popover beside a setting's control, with the bundled study that varies the setting."""

import streamlit as st

from clustering.studies.setting_effects import load_setting_effects
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import Page, render_page_link
from clustering.ui.session import make_key


def render_setting_effect(method_name: str, setting_name: str) -> None:
    """Render the popover, or nothing if no bundled study varies the setting."""
    effect = load_setting_effects(method_name).get(setting_name)
    if effect is None:
        return
    popover = st.popover(
        "What does this do?",
        type="tertiary",
        key=make_key("effect", method_name, setting_name),
        on_change="rerun",
    )
    if not popover.open:
        return

    header, *rows = [[escape_markdown(text) for text in row] for row in effect.format_rows()]
    findings = [escape_markdown(finding) for finding in effect.describe_findings()]
    table = effect.result_table
    with popover, st.container(width=600):
        st.table([dict(zip(header, row, strict=True)) for row in rows], hide_index=True)
        st.write("  \n".join(findings))
        st.caption(escape_markdown(f"Mean ± standard deviation (seeds). {table.protocol_note}"))
        render_page_link(Page.ABLATIONS, "Open the full study", {"study": table.results.study.name})
