"""What people glue together instead: `daemon_peers.py PEER BOOTSTRAP INPUT OUTPUT SEED`.

Each is frozen and at least once. The file imports nothing of Cercano, so that Quix Streams can run
it in an environment of its own.
"""

import csv
import json
import sys

import numpy as np

BATCH = 5000
K = 3


def read_seed(path):
    with open(path, encoding="utf-8-sig") as file:  # noqa: PTH123
        cells = np.array(list(csv.reader(file))[1:])
    rows = cells[:, :-1].astype(np.float32)
    return rows, cells[:, -1], rows.mean(axis=0), rows.std(axis=0)


def flat_classifier(seed):
    import faiss

    rows, labels, mean, spread = read_seed(seed)
    classes, codes = np.unique(labels, return_inverse=True)
    index = faiss.IndexFlatL2(rows.shape[1])
    index.add((rows - mean) / spread)

    def answer(values):
        samples = list(map(json.loads, values))
        queries = (np.array([each["features"] for each in samples], np.float32) - mean) / spread
        votes = np.eye(len(classes))[codes[index.search(queries, K)[1]]].mean(axis=1)
        best, shares = classes[votes.argmax(axis=1)].tolist(), votes.max(axis=1).tolist()
        return [
            json.dumps({"id": each["id"], "label": label, "confidence": share}).encode()
            for each, label, share in zip(samples, best, shares, strict=True)
        ]

    return answer


def confluent_loop(bootstrap, source, sink, seed):
    from confluent_kafka import Consumer, Producer

    answer = flat_classifier(seed)
    config = {"group.id": sink, "auto.offset.reset": "earliest", "enable.auto.commit": False}
    consumer = Consumer({"bootstrap.servers": bootstrap, "fetch.queue.backoff.ms": 10, **config})
    producer = Producer({"bootstrap.servers": bootstrap, "linger.ms": 20})
    consumer.subscribe([source])
    while True:
        if messages := consumer.consume(BATCH, 0.1):
            values = answer([message.value() for message in messages])
            for message, value in zip(messages, values, strict=True):
                producer.produce(sink, value, message.key())
            producer.flush()
            consumer.commit(asynchronous=True)


def kafka_python_loop(bootstrap, source, sink, seed):
    from kafka import KafkaConsumer, KafkaProducer

    answer = flat_classifier(seed)
    config = {"group_id": sink, "auto_offset_reset": "earliest", "enable_auto_commit": False}
    consumer = KafkaConsumer(source, bootstrap_servers=bootstrap, metrics_enabled=False, **config)
    producer = KafkaProducer(
        bootstrap_servers=bootstrap, linger_ms=100, batch_size=500_000, metrics_enabled=False
    )
    while True:
        for records in consumer.poll(1000, BATCH).values():
            values = answer([record.value for record in records])
            for record, value in zip(records, values, strict=True):
                producer.send(sink, value, record.key, partition=0)
            producer.flush()
            consumer.commit_async()


def quix_with_river(bootstrap, source, sink, seed):
    from quixstreams import Application
    from river.neighbors import SWINN, KNNClassifier

    rows, labels, mean, spread = read_seed(seed)
    model = KNNClassifier(n_neighbors=K, engine=SWINN(maxlen=len(rows)))  # its default engine
    for row, label in zip(((rows - mean) / spread).tolist(), labels, strict=True):
        model.learn_one(dict(enumerate(row)), str(label))

    def answer(sample):
        features = dict(enumerate(((sample["features"] - mean) / spread).tolist()))
        return {"id": sample["id"], "label": model.predict_one(features)}

    application = Application(bootstrap, consumer_group=sink, auto_offset_reset="earliest")
    application.dataframe(application.topic(source)).apply(answer).to_topic(application.topic(sink))
    application.run()


if __name__ == "__main__":
    peers = {each.__name__: each for each in (confluent_loop, kafka_python_loop, quix_with_river)}
    peers[sys.argv[1]](*sys.argv[2:])
