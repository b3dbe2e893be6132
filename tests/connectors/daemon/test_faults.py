"""The short form of `python -m benchmarks.daemon_faults`."""

from tests.connectors.daemon.chaos import chaos


def test_exactly_once_through_faults_on_both_clients(tmp_path):
    with chaos(tmp_path, rate=400) as batch:
        batch.scale(2)
        batch.freeze("leading")
        batch.scale(2)
        batch.cut(0.5)
        batch.restart_broker()
        batch.kill("leading")
        batch.check()
