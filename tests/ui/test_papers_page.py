"""The Papers page, without a browser."""

import pytest

from clustering.papers.evidence import build_table_study, get_bundled_table
from clustering.papers.schema import PAPER_NAMES, load_paper
from clustering.runs.job import JobState, JobStatus
from clustering.studies.store import StudyJob
from clustering.ui.layout import Page
from tests.helpers.pages import get_plain_text, open_page

pytestmark = [pytest.mark.usefixtures("idle_queue"), pytest.mark.slow]


def get_page_text(app):
    assert not app.exception
    assert not app.error
    assert not app.warning
    return " ".join(map(get_plain_text, app.markdown))


@pytest.mark.parametrize("name", PAPER_NAMES)
def test_every_figure_opens_with_its_claims(name):
    paper = load_paper(name)
    app = open_page(Page.PAPERS, {"paper": name})
    for item in paper.items:
        app.session_state["item"] = item.id
        text = get_page_text(app.run())
        assert item.title in text
        assert all(claim.text in text for claim in paper.claims if claim.item == item.name)


def test_results_with_our_additions_are_never_called_reproduced():
    query = {"paper": "alexnet-dpc", "experiment": "With our additions"}
    text = get_page_text(open_page(Page.PAPERS, query))
    assert "does not hold" in text
    assert "reproduced" not in text


def test_claims_tab_lists_every_claim():
    text = get_page_text(open_page(Page.PAPERS, {"paper": "dual-ae", "tab": "claims"}))
    assert all(claim.text in text for claim in load_paper("dual-ae").claims)
    assert "not testable here" in text


def create_rerun(status, *, has_results):
    """Store a rerun of the first experiment of `alexnet-dpc`."""
    experiment = load_paper("alexnet-dpc").items[0].experiments[0]
    study = build_table_study(experiment)
    job = StudyJob.from_study(study)
    job.enqueue_study(study)
    if has_results:
        job.write_results(get_bundled_table(experiment).results)
    job.write_status(status)


def test_finished_rerun_offers_its_results():
    create_rerun(JobStatus(state=JobState.DONE), has_results=True)
    app = open_page(Page.PAPERS, {"paper": "alexnet-dpc"})
    next(button for button in app.button if button.label == "Show your rerun").click().run()
    assert app.session_state["source"] == "local"
    assert "Show your rerun" not in [button.label for button in app.button]


def test_failed_rerun_shows_its_reason():
    create_rerun(JobStatus(state=JobState.FAILED, reason="The disk is full"), has_results=False)
    app = open_page(Page.PAPERS, {"paper": "alexnet-dpc"})
    assert "The disk is full" in app.error[0].value


def test_bundled_results_are_identified_under_your_reruns():
    create_rerun(JobStatus(state=JobState.DONE), has_results=True)
    query = {"paper": "alexnet-dpc", "source": "local"}
    assert not open_page(Page.PAPERS, query).info
    other_item = load_paper("alexnet-dpc").items[1]
    app = open_page(Page.PAPERS, query | {"item": other_item.id})
    assert "bundled results" in app.info[0].value
