"""A manifest's offsets, when topics have been deleted and made again since it was written."""

from collections.abc import Collection

from msgspec.structs import replace

from cercano_connectors.daemon.store.manifest import Manifest
from cercano_connectors.daemon.topics import Topics


def replaced_topics(manifest: Manifest, topics: Topics) -> list[str]:
    return [
        topic
        for topic in _stamps(topics)
        if topics.is_replaced(topic, manifest.stamps.get(topic, ""))
    ]


def rebased(manifest: Manifest, topics: Topics, replaced: Collection[str] = ()) -> Manifest:
    """With today's stamps, and at the start of each topic that is new."""
    versions, progress = manifest.versions, manifest.progress
    if topics.feedback.topic in replaced:
        last = manifest.newest.feedback
        versions = [
            replace(each, feedback=0, has_gap=each.has_gap or each.feedback < last)
            for each in versions
        ]
        manifest = replace(manifest, forgotten=None)
    if topics.control.topic in replaced:
        versions = [replace(each, control=0) for each in versions]
    if topics.journal.topic in replaced:
        manifest = replace(manifest, journal=0)
    if topics.sampled.topic in replaced:
        progress = replace(progress, sampled=0)
    if topics.input in replaced:
        progress = replace(progress, marks={})
        manifest = replace(manifest, epoch=manifest.epoch + 1, partitions=0)
    return replace(manifest, versions=versions, progress=progress, stamps=_stamps(topics))


def _stamps(topics: Topics) -> dict[str, str]:
    own = topics.feedback, topics.control, topics.journal, topics.sampled
    return {topic: topics.stamp(topic) for topic in [topics.input, *(each.topic for each in own)]}
