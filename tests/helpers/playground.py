"""User actions on the Playground, for tests, benchmarks and the README's animation."""

from playwright.sync_api import expect

from clustering.playground.demos.catalog import DEMOS

VIEWPORT = {"width": 1280, "height": 720}


def locate_stage(page):
    """Return the locator of the current state's stage, which exists once it has been drawn."""
    return page.locator(".cl-playground .cl-pg-stage[data-draws]:last-child")


def select_demo(page, name):
    """Open the tab of the demo `name`, and wait until it is drawn."""
    page.get_by_role("button", name=DEMOS[name].title).click()
    expect(page.locator(".cl-playground")).to_have_attribute("data-demo", name)
    expect(locate_stage(page)).to_be_visible()


def press_and_wait(page, key):
    """Press `key` on the focused control, and wait until every panel is drawn again."""
    draw_count = locate_stage(page).get_attribute("data-draws")
    page.keyboard.press(key)
    expect(locate_stage(page)).not_to_have_attribute("data-draws", draw_count)
