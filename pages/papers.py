"""Papers: each paper's figures redrawn from our runs, and a verdict on each of its claims."""

from functools import partial

from clustering.ui.components.url_widgets import Tab, render_tabs
from clustering.ui.layout import Page, render_page
from clustering.ui.papers.architecture import render_architecture
from clustering.ui.papers.claims import render_claim_table, summarize_verdicts
from clustering.ui.papers.items import render_items
from clustering.ui.papers.selection import render_evidence_selector, render_paper_selector

with render_page(Page.PAPERS):
    paper = render_paper_selector()
    evidence = render_evidence_selector(paper)
    claims_label = f"All claims: {summarize_verdicts(paper, evidence)}"
    tabs = [
        Tab("figures", "Figures and tables", partial(render_items, paper, evidence)),
        Tab("architecture", "Architecture", partial(render_architecture, paper)),
        Tab("claims", claims_label, partial(render_claim_table, paper, evidence)),
    ]
    render_tabs(tabs, key="papers_tab")
