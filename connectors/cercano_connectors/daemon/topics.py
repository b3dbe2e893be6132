"""The topics of one name: what each must be like, and their making."""

from dataclasses import dataclass

from cercano_connectors.kafka import Clock, Log, LogError, Partition, Topic
from cercano_connectors.kafka.interface import DEADLINE, MAX_BATCH_BYTES

_HOUR_MS = 3_600_000
_FOR_EVER = {"retention.ms": "-1"}
# The segment being written is never compacted or expired, so those of busy topics roll soon.
_SMALL_SEGMENTS = {"segment.bytes": str(32 << 20), "segment.ms": str(_HOUR_MS // 6)}
CONFIGS: dict[str, dict[str, str]] = {
    "labels": {},
    "dead-letters": {},
    "review": {},
    "feedback": _FOR_EVER,
    "control": _FOR_EVER,
    "journal": {},
    "sampled": {"retention.ms": str(_HOUR_MS), **_SMALL_SEGMENTS},
    "model": {
        "cleanup.policy": "compact",
        "min.cleanable.dirty.ratio": "0.1",
        "max.compaction.lag.ms": str(_HOUR_MS),
        "delete.retention.ms": str(_HOUR_MS),
        **_SMALL_SEGMENTS,
    },
}
_ORDERED = ("feedback", "control", "journal", "sampled", "model")


class OwnTopics:
    """The one-partition topics of a name."""

    def __init__(self, name: str) -> None:
        self.dead_letters = Partition(f"{name}.dead-letters")
        self.review = Partition(f"{name}.review")
        self.feedback = Partition(f"{name}.feedback")
        self.control = Partition(f"{name}.control")
        self.journal = Partition(f"{name}.journal")
        self.sampled = Partition(f"{name}.sampled")
        self.model = Partition(f"{name}.model")


@dataclass
class Topics(OwnTopics):
    name: str
    input: str
    label_partitions: int

    def __post_init__(self) -> None:
        super().__init__(self.name)

    def labels(self, partition: int) -> Partition:
        """Where the answers to an input partition go, so that each key keeps its order."""
        return Partition(f"{self.name}.labels", partition % self.label_partitions)


def prepare_topics(log: Log, name: str, input_topic: str, clock: Clock) -> Topics:
    """Make the topics that are missing, and refuse those that would break the promise."""
    if input_topic in [f"{name}.{suffix}" for suffix in CONFIGS]:
        raise ValueError(f"the input cannot be {input_topic}, which is one of the daemon's own")
    if not (partitions := log.count_partitions(input_topic)):
        raise ValueError(f"there is no topic {input_topic}; create it, or check --input")
    found = {suffix: log.describe(f"{name}.{suffix}") for suffix in CONFIGS}
    for suffix in [suffix for suffix, topic in found.items() if topic is None]:
        config = {"cleanup.policy": "delete", "max.message.bytes": "1048588", **CONFIGS[suffix]}
        log.create(f"{name}.{suffix}", partitions if suffix == "labels" else 1, config)
    made = {each: found[each] or await_topic(log, f"{name}.{each}", clock) for each in CONFIGS}
    for suffix, topic in made.items():
        if fault := _fault(suffix, topic):
            raise ValueError(f"the topic {name}.{suffix} must {fault}")
    return Topics(name, input_topic, made["labels"].partitions)


def count_input(log: Log, topic: str) -> int:
    """The partitions of an input that was there before. A broker that is starting may deny it."""
    if not (partitions := log.count_partitions(topic)):
        raise LogError(f"the topic {topic} has vanished")
    return partitions


def await_topic(log: Log, name: str, clock: Clock) -> Topic:
    deadline = clock.now() + DEADLINE
    while not (topic := log.describe(name)):
        if clock.now() > deadline:
            raise LogError(f"the topic {name} was created, but does not appear")
        clock.sleep(0.05)
    return topic


def _fault(suffix: str, topic: Topic) -> str | None:
    policy = topic.config["cleanup.policy"]
    if suffix in _ORDERED and topic.partitions != 1:
        return f"have one partition, not {topic.partitions}"
    if suffix == "model" and policy != "compact":
        return f"have cleanup.policy=compact, not {policy}"
    if suffix != "model" and "compact" in policy:
        return f"have cleanup.policy=delete, not {policy}"
    if int(topic.config["max.message.bytes"]) < MAX_BATCH_BYTES:
        return f"have max.message.bytes of at least {MAX_BATCH_BYTES}"
    return None
