"""A paper's architecture diagram, and the equation, code and output of the selected block."""

from pathlib import PurePosixPath

import streamlit as st

from clustering.papers.diagram import plot_architecture
from clustering.papers.schema import Paper
from clustering.papers.source_code import read_source
from clustering.ui.components.chart import ChartEvent, render_chart
from clustering.ui.components.url_widgets import render_choice
from clustering.ui.escaping import escape_markdown
from clustering.ui.papers.example_outputs import render_example_output
from clustering.ui.session import SessionVariable, make_key

MENU_WIDTH = 230  # In CSS pixels.
SELECTED_BLOCK = SessionVariable[str]("block")  # The key is also the query parameter.


def render_architecture(paper: Paper) -> None:
    """Render the diagram. A click on a block, or the menu, selects it."""
    blocks_by_name = {block.name: block for block in paper.blocks}

    def select_block(event: ChartEvent) -> None:
        if event.clicked_index is not None:
            SELECTED_BLOCK.set(paper.blocks[event.clicked_index].name)

    diagram_container = st.container()
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        name = render_choice(
            SELECTED_BLOCK.key,
            st.selectbox,
            "Block",
            list(blocks_by_name),
            label_visibility="collapsed",
            width=MENU_WIDTH,
        )
        block = blocks_by_name[name]
        hint = " **Click** a block in the diagram." if block is paper.blocks[0] else ""
        st.markdown(escape_markdown(block.description) + hint, width="stretch")
    with diagram_container:
        render_chart(
            plot_architecture(paper.blocks, name),
            make_key("architecture", paper.method),
            aria_label=f"The architecture of {paper.method}",
            on_event=select_block,
        )

    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        st.latex(block.equation, width="content")
        st.caption(escape_markdown(block.equation_note), width="content")
    relative_path, _, function_name = block.source.partition(":")
    with st.expander(f"`{function_name}` in `{PurePosixPath('clustering', relative_path)}`"):
        st.code(read_source(block.source), language="python")
    key = make_key("block", paper.method, paper.blocks.index(block))
    render_example_output(paper.method, block.output, key)
