import json
import socket
from urllib.parse import urlsplit

import numpy as np
import pytest

from cercano.result import PrototypeTable
from cercano_connectors.monitoring import serve
from cercano_connectors.monitoring.picture import MAX_POINTS, Picture
from tests.connectors.monitoring.rig import Rig, fetch


@pytest.fixture
def rig():
    rig = Rig()
    with serve(rig.monitor, "127.0.0.1", 0) as rig.url:
        yield rig


def test_health_follows_progress_and_readiness_the_model(rig):
    def statuses():
        return [fetch(f"{rig.url}/{path}")[0] for path in ("healthz", "readyz")]

    assert statuses() == [200, 200]
    rig.now += 61
    assert statuses() == [503, 200]
    rig.monitor.progress()
    rig.monitor.ready = False
    assert statuses() == [200, 503]


def test_only_the_listed_paths_are_served_and_only_to_read(rig):
    assert fetch(f"{rig.url}/metrics?x=1")[0] == 200
    assert fetch(f"{rig.url}/", "HEAD") == (200, b"")
    assert fetch(f"{rig.url}/../server.py")[0] == 404
    assert fetch(f"{rig.url}/metrics", "POST")[0] == 501


def test_a_silent_client_holds_up_no_other(rig):
    with socket.create_connection(("127.0.0.1", urlsplit(rig.url).port)):
        assert {fetch(f"{rig.url}/healthz")[0] for _ in range(100)} == {200}


def test_a_taken_port_raises(rig):
    with pytest.raises(OSError), serve(rig.monitor, "127.0.0.1", urlsplit(rig.url).port):
        pass


def test_prototypes_are_copied_only_while_the_page_is_open(rig):
    rig.look()
    assert json.loads(fetch(f"{rig.url}/status.json")[1])["points"] == []
    rig.now += 10
    fetch(f"{rig.url}/status.json")
    rig.look(seconds=1)
    assert len(json.loads(fetch(f"{rig.url}/status.json")[1])["points"]) == len(rig.learner)


def table(vectors, anchors):
    rows = np.arange(len(vectors))
    return PrototypeTable(vectors, rows % 2, None, None, rows, rows < anchors)


@pytest.mark.parametrize("width", [1, 2, 30])
def test_the_picture_is_bounded_keeps_anchors_and_shows_movement(width):
    vectors = np.random.default_rng(0).normal(size=(9000, width))
    vectors[:, 0] *= 50
    picture = Picture()
    picture.take(table(vectors, anchors=20))
    before = picture.points()
    assert (len(before), sum(anchor for *_, anchor in before)) == (MAX_POINTS, 20)
    picture.take(table(vectors + 7 * np.eye(width)[0], anchors=20))
    assert abs(picture.points()[0][0] - before[0][0]) == pytest.approx(7, abs=0.01)


def test_after_a_failure_only_a_commit_or_no_lag_is_progress(rig):
    rig.monitor.lag = {0: 7}
    rig.monitor.failed("cannot commit")
    rig.monitor.term_ended()
    status = json.loads(fetch(f"{rig.url}/status.json")[1])
    assert (status["verdict"], status["lag"]) == ("failing", 7)
    rig.now += 61
    rig.monitor.busy()
    assert fetch(f"{rig.url}/healthz") == (503, b"cannot commit (no progress for 61 s)\n")
    assert json.loads(fetch(f"{rig.url}/status.json")[1])["lag"] is None
    rig.monitor.progress()
    assert fetch(f"{rig.url}/healthz")[0] == 200


def test_a_page_that_is_opened_again_gets_no_picture_from_last_time(rig):
    rig.monitor.viewed()
    rig.look(seconds=2)
    assert json.loads(fetch(f"{rig.url}/status.json")[1])["points"]
    rig.look(seconds=600)
    assert not json.loads(fetch(f"{rig.url}/status.json")[1])["points"]
