"""A real broker with the plug-ins of this folder, which make it as strict as a managed one."""

import subprocess
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from cercano_connectors.config.configuration import Configuration
from cercano_connectors.daemon.provisioning import ESSENTIAL, TUNING, await_topic
from cercano_connectors.daemon.runtime.startup import prepare
from cercano_connectors.kafka import (
    Clock,
    Connection,
    LogError,
    Partition,
    PolicyError,
    WriteBatch,
    connect,
)
from cercano_connectors.monitoring import Monitor
from tests.broker import DEPLOY, Broker, free_port, unsigned_token, wait_for
from tests.connectors.daemon.world import read_topic, seed_learner


@pytest.fixture(scope="module")
def managed(tmp_path_factory):
    folder, plain, sasl = tmp_path_factory.mktemp("managed"), free_port(), free_port()
    sources = Path(__file__).parent.glob("*.java")
    subprocess.run(
        [DEPLOY / "tool", "com.sun.tools.javac.Main", "-d", folder, *sources], check=True
    )
    oauth = "listener.name.sasl_plaintext.oauthbearer.sasl"
    properties = {
        "create.topic.policy.class.name": "Policy",
        "listeners": f"PLAINTEXT://127.0.0.1:{plain},SASL_PLAINTEXT://127.0.0.1:{sasl},"
        "CONTROLLER://@CONTROLLER@",
        "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,"
        "SASL_PLAINTEXT:SASL_PLAINTEXT",
        "sasl.enabled.mechanisms": "OAUTHBEARER",
        f"{oauth}.server.callback.handler.class": "Login",
        f"{oauth}.jaas.config": "org.apache.kafka.common.security.oauthbearer."
        "OAuthBearerLoginModule required;",
    }
    arguments = [part for pair in properties.items() for part in ("--set", "{}={}".format(*pair))]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLASSPATH", str(folder))
        with Broker(folder / "broker", *arguments, port=plain) as broker:
            yield SimpleNamespace(plain=broker.address, sasl=f"127.0.0.1:{sasl}")


@pytest.mark.parametrize("service", ["cloud", "serverless"])
def test_a_first_start_falls_back_to_the_essential_settings(managed, client, service, name, kept):
    samples, name, clock = name, f"{service}-{name}", Clock()
    log = kept(connect(Connection(bootstrap=managed.plain, client=client)))
    with pytest.raises(PolicyError):
        log.create(f"{name}.model", 1, TUNING["model"])
    log.create(samples, 1, {})
    await_topic(log, samples, clock)
    log.write(WriteBatch(Partition(samples), [b'{"x": 0, "y": 0}']))
    configuration = Configuration({"name": name, "input": samples})
    with closing(prepare(configuration, log, Monitor(name), clock, seed_learner())) as daemon:
        wait_for(lambda: daemon.step() or (daemon.role and daemon.role.model.learner.seen))
    assert len(read_topic(log, f"{name}.labels", clock)) == 1
    for suffix, settings in ESSENTIAL.items():
        assert settings.items() <= log.settings(f"{name}.{suffix}").items()


def test_oauth_extensions_reach_the_broker(managed, client, tmp_path, kept):
    (token := tmp_path / "token").write_text(unsigned_token())
    login = {"sasl_mechanism": "OAUTHBEARER", "oauth_token_file": token, "tls": False}
    login |= {"bootstrap": managed.sasl, "client": client}
    log = kept(connect(Connection(**login, oauth_extensions={"logicalCluster": "lkc-1"})))
    assert log.count_brokers() == 1
    with pytest.raises(LogError):
        connect(Connection(**login, oauth_extensions={"logicalCluster": "lkc-2"}))
