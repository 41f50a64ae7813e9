"""A seeded random walk over all pages, which fails on any traceback.

For a longer walk, or another one, set CLUSTERLAB_WALK_STEPS and CLUSTERLAB_WALK_SEED. The steps are
printed; a seed repeats them as far as the pages respond in the same order.
"""

import os
import random
import re
from contextlib import suppress

import pytest
from playwright.sync_api import Error as PlaywrightError
from playwright.sync_api import expect

from clustering.runs import store
from clustering.ui.layout import list_sidebar_pages
from clustering.workspaces.local import LocalWorkspace
from tests.helpers.browser import requires_browser, wait_until_idle
from tests.helpers.runs import copy_fixture_run

pytestmark = [pytest.mark.e2e, pytest.mark.slow, requires_browser]

SEED = int(os.environ.get("CLUSTERLAB_WALK_SEED", "0"))
STEP_COUNT = int(os.environ.get("CLUSTERLAB_WALK_STEPS", "12"))
MAX_STEPS_PER_VISIT = 12
CLICK_TIMEOUT_MS = 2000
RERUN_START_DELAY_MS = 150

FIXTURE_RUN_NAMES = ("format-1-alexnet-dpc", "format-1-kmeans", "format-1-density-peaks-points")
ACTION_WEIGHTS = {"click": 12, "double click": 4, "reload": 1, "back": 2, "delete run": 0.5}

# An open menu hides the sidebar from role selectors.
SIDEBAR_LINK_SELECTOR = '[data-testid="stSidebar"] a[data-testid="stPageLink-NavLink"]'
# An open menu or popover is used before the page below it.
CONTROL_SELECTORS = (
    '[role="option"]',
    '[data-testid="stPopoverBody"] button',
    '[data-testid="stMain"] :is(button:enabled, a[data-testid="stPageLink-NavLink"], summary, '
    '[role="tab"], input[role="combobox"], .stCheckbox label, .stRadio label, .stSlider, .cl-plot)'
    ':not(.stElementToolbar *, [aria-label^="Help"], .modebar *, .stCode *)',
)
# These controls download data or start a job, which would occupy the server after the test.
EXCLUDED_TEXT = re.compile(
    r"download|retrain|sweep|^(train|run|rerun|resume|compute|cluster [\d,]+)\b",
    re.IGNORECASE | re.MULTILINE,
)

GET_LABEL_SCRIPT = "control => control.ariaLabel || control.innerText"
# An exception's element can be replaced by the next rerun before the test looks for it.
RECORD_EXCEPTIONS_SCRIPT = """new MutationObserver(() => {
    if (document.querySelector('[data-testid="stException"]')) window.recordException();
}).observe(document, { childList: true, subtree: true })"""


def choose_control(page, generator):
    """Return a random visible control, or None if the page has none."""
    for selector in CONTROL_SELECTORS:
        controls = page.locator(selector).filter(visible=True)
        indices = [
            index
            for index, text in enumerate(controls.all_inner_texts())
            if not EXCLUDED_TEXT.search(text)
        ]
        if indices:
            return controls.nth(generator.choice(indices))
    return None


def perform_action(page, action, generator):
    """Perform one of `ACTION_WEIGHTS`, and return a description of its target."""
    if action == "reload":
        page.reload()
    elif action == "back":
        page.go_back()
        if page.url == "about:blank":
            page.go_forward()
    elif action == "delete run":  # As if in another tab.
        for run in store.list_runs():
            if run.id in page.url:
                store.delete_run(run)
                return run.id
    elif (control := choose_control(page, generator)) is not None:
        with suppress(PlaywrightError):  # A rerun or an overlay can make a control unreachable.
            text = control.evaluate(GET_LABEL_SCRIPT, timeout=CLICK_TIMEOUT_MS)
            control.click(click_count=1 if action == "click" else 2, timeout=CLICK_TIMEOUT_MS)
            return text[:40]
    return ""


def wait_for_rerun(page):
    page.wait_for_timeout(RERUN_START_DELAY_MS)
    expect(page.locator(SIDEBAR_LINK_SELECTOR).first).to_be_attached()
    wait_until_idle(page)


@pytest.mark.exhaustive
def test_random_walk_raises_no_exception(page):
    generator = random.Random(SEED)
    exception_urls = []
    page.expose_function("recordException", lambda: exception_urls.append(page.url))
    page.add_init_script(RECORD_EXCEPTIONS_SCRIPT)
    app_pages = list_sidebar_pages(LocalWorkspace.permissions)
    generator.shuffle(app_pages)
    steps_per_visit = min(MAX_STEPS_PER_VISIT, max(1, STEP_COUNT // len(app_pages)))

    page.goto("/data?data=digits")
    for step in range(STEP_COUNT):
        visit_index, step_in_visit = divmod(step, steps_per_visit)
        if step_in_visit == 0:
            if len(store.list_runs()) < len(FIXTURE_RUN_NAMES):
                for name in FIXTURE_RUN_NAMES:
                    copy_fixture_run(name, store.allocate_run().id)
            page.keyboard.press("Escape")
            title = app_pages[visit_index % len(app_pages)].title
            page.locator(SIDEBAR_LINK_SELECTOR, has_text=title).dispatch_event("click")
            wait_for_rerun(page)

        (action,) = generator.choices(list(ACTION_WEIGHTS), list(ACTION_WEIGHTS.values()))
        print(f"{step}: {page.url}: {action} {perform_action(page, action, generator)!r}")
        wait_for_rerun(page)
        assert exception_urls == [], f"Step {step} of seed {SEED} raised an exception."
