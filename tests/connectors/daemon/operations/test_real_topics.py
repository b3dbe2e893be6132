"""The operations in which a real client behaves otherwise than the in-memory log."""

import json

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient

from tests.broker import wait_for
from tests.connectors.daemon.rig import Rig
from tests.connectors.daemon.world import as_samples, blobs, seed_learner


@pytest.fixture
def rig(bootstrap, client, name, tmp_path):
    seed_learner().save(tmp_path / "seed")
    with Rig(bootstrap, name, client, tmp_path, tmp_path / "seed", partitions=2) as rig:
        rig.start()
        yield rig


def test_an_input_that_is_made_again_under_the_daemon_is_read_from_its_start(rig):
    samples = as_samples(blobs(4000)[0])
    rig.write(samples[:1000])
    old = rig.answers(1000)
    admin = AdminClient({"bootstrap.servers": rig.bootstrap})
    admin.delete_topics([rig.input])[rig.input].result()
    wait_for(lambda: not rig.log.count_partitions(rig.input))
    rig.log.close()  # its producer knows the old topic
    rig.create(rig.input, 2)
    rig.write(samples[1000:])
    assert [each["id"] for each in old + rig.answers(3000)] == [each["id"] for each in samples]
    rig.teach([{"source": old[0]["source"], "label": "b"}])
    ((*_, headers),) = wait_for(lambda: rig.read("dead-letters"))
    assert headers["cercano.cause"] == b"source_gone"


def test_an_open_upstream_transaction_is_no_lag_and_holds_up_no_other_partition(rig):
    upstream = Producer({"bootstrap.servers": rig.bootstrap, "transactional.id": rig.input})
    upstream.init_transactions(30)
    upstream.begin_transaction()
    upstream.produce(rig.input, json.dumps({"id": "held", "x": 0, "y": 0}), partition=0)
    upstream.flush()
    rig.await_roles()
    (daemon,) = rig.instances
    rig.teach([{"source": "0:0:0", "label": "b"}])
    rig.write([{"id": "free", "x": 0, "y": 0}], partition=1)
    assert rig.answers(1)[0]["id"] == "free"
    wait_for(lambda: daemon.metric("cercano_consumer_lag") == 0)
    upstream.commit_transaction(30)
    assert rig.answers(1)[0]["id"] == "held"
    wait_for(lambda: daemon.metric("cercano_true_labels_total") == 1)
    assert (rig.read("dead-letters"), "starting again" in daemon.text) == ([], False)
