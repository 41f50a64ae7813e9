"""Decision graph: select cluster centers by the window rule or manually."""

from clustering.ui.components.run_selector import render_run_selector
from clustering.ui.decision_graph.panel import render_decision_graph_panel
from clustering.ui.layout import Page, render_page

with render_page(Page.DECISION_GRAPH):
    run, result = render_run_selector(Page.DECISION_GRAPH)
    render_decision_graph_panel(run, result)
