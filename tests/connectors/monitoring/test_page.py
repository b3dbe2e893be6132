"""The status page in a real browser."""

import pytest
from playwright.sync_api import expect, sync_playwright

from cercano_connectors.monitoring import serve
from tests.connectors.monitoring.rig import Rig
from tests.programs import find_program

MARKUP = "<script>document.title = 'run'</script><img src=x>"
COLOURS_DRAWN = """() => {
  const canvas = document.querySelector("canvas");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const has = (test) => data.some((red, i) => i % 4 === 0 && test(red, data[i + 2]));
  return has((red, blue) => blue > red + 100) && has((red, blue) => red > blue + 100);
}"""

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = find_program("chromium", "chromium-browser", "google-chrome")
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    with browser.new_page() as page:
        complaints = []
        page.on("pageerror", lambda error: complaints.append(error))
        yield page
        assert not complaints


def test_the_page_follows_a_running_monitor(page):
    rig, requests = Rig(["fine", MARKUP]), []
    page.on("request", lambda request: requests.append(request.url))
    with serve(rig.monitor, "127.0.0.1", 0) as url:
        page.goto(url)
        expect(page.locator("#state")).to_have_text("leading")
        expect(page.locator("#accuracy small")).to_have_text("no true labels yet")

        rig.stream(2000)
        rig.score(["fine"] * 4, ["fine"] * 3 + [MARKUP])
        rig.monitor.lag = {0: 1200, 1: 34}
        rig.monitor.dead_letter("broken_json")
        rig.now += 10
        rig.monitor.viewed()
        rig.look(seconds=0)
        expect(page.locator("#throughput b")).to_have_text("200/s")
        expect(page.locator("#lag b")).to_have_text("1,234")
        expect(page.locator("#accuracy b")).to_have_text("75.0%")
        expect(page.locator("#dead-letters td")).to_have_text(["broken_json", "1"])
        expect(page.locator("#classes td:nth-child(2)")).to_have_text(["50%", "50%"])
        expect(page.locator("#classes td:first-child")).to_have_text(["fine", MARKUP])
        assert page.locator("main script, main img").count() == 0
        assert page.title() == "pumps · Cercano"
        assert page.evaluate(COLOURS_DRAWN)
        assert all(request.startswith(url) for request in requests)


def test_the_page_fits_a_phone_and_says_when_the_daemon_is_gone(page):
    rig = Rig(["a_very_long_name_" * 12, "b"])
    page.set_viewport_size({"width": 340, "height": 700})
    with serve(rig.monitor, "127.0.0.1", 0) as url:
        page.goto(url)
        expect(page.locator("#classes tbody tr")).to_have_count(2)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
    expect(page.locator("#state")).to_have_text("unreachable")
