"""The short form of `python -m benchmarks.daemon_faults`."""

from tests.service.chaos import chaos


def test_exactly_once_through_faults_on_both_clients(tmp_path):
    with chaos(tmp_path, rate=400) as run:
        run.scale(2)
        run.freeze("leading")
        run.scale(2)
        run.cut(0.5)
        run.restart_broker()
        run.kill("leading")
        run.check()
