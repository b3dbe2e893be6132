"""The status page and /healthz of a daemon on a real broker, while things go wrong."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from threading import Event

import pytest
from playwright.sync_api import expect

from cercano_connectors.config.configuration import Configuration
from cercano_connectors.daemon.provisioning import await_topic
from cercano_connectors.daemon.runtime.startup import prepare
from cercano_connectors.kafka import Clock, Connection, Partition, WriteBatch, connect
from cercano_connectors.monitoring import Monitor, serve
from tests.broker import Broker, Wire, free_port, wait_for
from tests.conftest import CLIENTS
from tests.connectors.daemon.world import read_topic, seed_learner
from tests.connectors.monitoring.rig import fetch

STALL_SECONDS = 3
SAMPLE = b'{"x": 0, "y": 0}'


@contextmanager
def running(bootstrap, client, name):
    """A daemon on the input `name`; gives the address of its page."""
    monitor, stopping = Monitor(name, STALL_SECONDS), Event()
    configuration = Configuration({"name": name, "input": name})
    with (
        closing(connect(Connection(bootstrap=bootstrap, client=client))) as log,
        serve(monitor, "127.0.0.1", 0) as url,
        ThreadPoolExecutor(1) as pool,
    ):
        log.create(name, 1, {})
        await_topic(log, name, Clock())
        run = pool.submit(
            prepare(configuration, log, monitor, Clock(), seed_learner()).run, stopping
        )
        try:
            wait_for(lambda: monitor.serving)
            yield url
        finally:
            stopping.set()
            run.result()


def await_health(url, status):
    wait_for(lambda: fetch(f"{url}/healthz")[0] == status)


def test_retrying_a_commit_is_no_progress(bootstrap, client, name, page, kept):
    log, labels = kept(connect(Connection(bootstrap=bootstrap))), f"{name}.labels"
    with running(bootstrap, client, name) as url:
        page.goto(url)
        expect(page.locator("#state")).to_have_text("healthy")
        log.configure(labels, {"max.message.bytes": "100"})  # which no answer fits
        wait_for(lambda: log.settings(labels)["max.message.bytes"] == "100")
        log.write(WriteBatch(Partition(name), [SAMPLE]))
        await_health(url, 503)
        expect(page.locator("#state")).to_have_text("failing")
        expect(page.locator("#cause")).to_contain_text(labels)
        expect(page.locator("#lag b")).to_have_text("1")
        expect(page.locator("#throughput b")).to_have_text("0/s")
        failures = page.locator("#failed b").inner_text()
        while page.locator("#failed b").inner_text() == failures:  # through one more attempt
            assert fetch(f"{url}/healthz")[0] == 503
        log.configure(labels, {"max.message.bytes": "1048588"})
        expect(page.locator("#state")).to_have_text("healthy")
        expect(page.locator("#lag b")).to_have_text("0")
        await_health(url, 200)
    assert len(read_topic(log, labels, Clock())) == 1


@pytest.fixture
def wired(tmp_path):
    broker = Broker(tmp_path, behind=(front := free_port()))
    with closing(Wire(front, broker.port)) as wire, broker:
        yield broker.address, wire


def test_an_idle_daemon_shows_an_outage_and_its_end(wired, name, browser):
    """Both clients at once, since each takes its time to give up."""
    address, wire = wired
    with (
        running(address, CLIENTS[0], f"{name}-0") as first,
        running(address, CLIENTS[1], f"{name}-1") as second,
        browser.new_context() as context,
    ):
        pages = {url: context.new_page() for url in (first, second)}
        for url, page in pages.items():
            page.goto(url)
        for is_cut, status, word in (
            (False, 200, "healthy"),
            (True, 503, "failing"),
            (False, 200, "healthy"),
        ):
            wire.is_cut = is_cut
            for url, page in pages.items():
                await_health(url, status)
                expect(page.locator("#state")).to_have_text(word)
