"""The Playground page: move one of the papers' four controls, and see its effect at once."""

from clustering.ui.layout import Page, render_page
from clustering.ui.playground.component import render_playground

with render_page(Page.PLAYGROUND):
    render_playground()
