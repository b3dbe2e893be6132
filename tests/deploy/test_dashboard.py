"""The compose file's own commands on a real broker, scraped by a real Prometheus."""

import json
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml

from cercano_connectors.kafka import Connection, Partition, WriteBatch, connect
from tests.broker import free_port, wait_for
from tests.connectors.monitoring.rig import fetch
from tests.programs import find_program

DEPLOY = Path(__file__).parents[2] / "deploy"
SERVICES = yaml.safe_load((DEPLOY / "compose.yml").read_text())["services"]
PANELS = json.loads((DEPLOY / "grafana/cercano.json").read_text())["panels"]


@pytest.fixture
def start():
    with ExitStack() as running:

        def start(*command):
            running.callback(running.enter_context(subprocess.Popen(command)).kill)

        yield start


def compose_command(service, bootstrap, name, folder):
    command, *arguments = SERVICES[service]["command"].split()
    for there, here in [("demo", name), ("kafka:9092", bootstrap), ("/var/tmp", str(folder))]:
        arguments = [argument.replace(there, here) for argument in arguments]
    return [sys.executable, "-m", "cercano_connectors", command, *arguments]


def prometheus_command(target, address, folder):
    configuration = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    configuration["global"]["scrape_interval"] = "2s"
    configuration["rule_files"] = [str(DEPLOY / "prometheus/alerts.yml")]
    configuration["scrape_configs"][0]["static_configs"] = [{"targets": [target]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(configuration))
    return [
        find_program("prometheus"),
        f"--config.file={folder}/prometheus.yml",
        f"--storage.tsdb.path={folder}/series",
        f"--web.listen-address={address}",
    ]


def has_data(address, query):
    with suppress(OSError):
        status, body = fetch(f"http://{address}/api/v1/query?{urlencode({'query': query})}")
        assert status in (200, 503), body
        series = json.loads(body)["data"]["result"] if status == 200 else []
        return any(one["value"][1] != "NaN" for one in series)
    return False


def test_each_query_of_the_dashboard_returns_data(bootstrap, name, tmp_path, start):
    daemon, prometheus = (f"127.0.0.1:{free_port()}" for _ in range(2))
    start(*prometheus_command(daemon, prometheus, tmp_path))
    start(*compose_command("producer", bootstrap, name, tmp_path))
    wait_for((tmp_path / "seed.csv").exists, 120, "the seed")
    start(*compose_command("cercano", bootstrap, name, tmp_path), "--http", daemon)
    wait_for(lambda: has_data(prometheus, "cercano_leader == 1"), 120, "a leader")
    with closing(connect(Connection(bootstrap=bootstrap))) as log:
        log.write(WriteBatch(Partition(f"{name}.samples"), [b"{"]))

    queries = [target["expr"] for panel in PANELS for target in panel.get("targets", ())]
    assert len(queries) > 20
    for query in queries:
        filled = query.replace("$name", name).replace("$__rate_interval", "5m")
        wait_for(lambda filled=filled: has_data(prometheus, filled), 90, filled)
