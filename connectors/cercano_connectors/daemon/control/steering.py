"""Carrying out commands. Each ends in a new version, so no replay ever crosses one."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from cercano.learner import Learner
from cercano_connectors.codecs import check_label
from cercano_connectors.daemon.control import commands
from cercano_connectors.daemon.learning.model import Model
from cercano_connectors.daemon.restore import teach_again
from cercano_connectors.daemon.store.manifest import Lineage, Manifest, Progress, Version
from cercano_connectors.daemon.store.store import IMPORT
from cercano_connectors.daemon.term import Term


class Steered(NamedTuple):
    model: Model
    message: str
    earlier: list[Version] | None = None  # the versions to keep, if not those kept so far


def steer(term: Term, model: Model, command: commands.Command, offset: int) -> Steered:
    """Raises ValueError, with the model as it was, if the command cannot be carried out."""
    learner, manifest = model.learner, term.store.require()
    match command:
        case commands.Freeze(label):
            learner.freeze(label)
            return Steered(model, f"froze {_scope(label)}")
        case commands.Resume(label):
            learner.resume(label)
            return Steered(model, f"resumed {_scope(label)}")
        case commands.Threshold(value, label):
            learner.set_threshold(value, label)
            return Steered(model, f"set the threshold of {_scope(label)} to {value}")
        case commands.Rename(old, new):
            learner.rename(old, check_label(new))
            model.lineage = replace(model.lineage, renames=model.lineage.renames + 1)
            return Steered(model, f"renamed {old!r} to {new!r}")
        case commands.Forget():
            return _forget(term, manifest, model, command)
        case commands.Rollback():
            return _roll_back(term, manifest.version(command.version), model, command, offset)
        case commands.Import():
            return _import(term, model, command)


def _scope(label: commands.JsonLabel | None) -> str:
    return "all classes" if label is None else f"the class {label!r}"


def _forget(term: Term, manifest: Manifest, model: Model, command: commands.Forget) -> Steered:
    if not command.ids and command.label is None:
        raise ValueError("forget needs ids or a label")
    erased = model.learner.forget(command.ids, command.label)
    term.store.survey()
    earlier = []
    for version in manifest.versions:
        # A version from before a rename may hold the class under another name. Drop it,
        # like any other version that cannot be cleaned.
        if command.label is None or version.lineage.renames == model.lineage.renames:
            with suppress(ValueError):
                learner = term.store.load(version.blob)
                _erase(learner, command)
                earlier.append(replace(version, blob=term.store.write(learner.to_bytes())))
    message = f"forgot {erased} prototypes, and cleaned {len(earlier)} kept versions"
    return Steered(model, message, earlier)


def _erase(learner: Learner, command: commands.Forget) -> None:
    learner.forget(command.ids, command.label if _knows(learner, command.label) else None)


def _knows(learner: Learner, label: commands.JsonLabel | None) -> bool:
    return label is not None and str(label) in map(str, learner.classes.tolist())


def _roll_back(
    term: Term, version: Version, model: Model, command: commands.Rollback, offset: int
) -> Steered:
    older = _successor(term, model, term.store.load(version.blob), version.lineage)
    if command.reteach:
        older.feedback = version.feedback
        for timestamp, forget in list(_forgets(term, version.control, offset)):
            after = term.log.offset_at(term.topics.feedback, timestamp + 1)
            teach_again(
                term, older, model.feedback if after is None else min(after, model.feedback)
            )
            with suppress(ValueError):
                _erase(older.learner, forget)
        teach_again(term, older, model.feedback)
    # Keep a freeze: a rollback must not turn learning back on.
    older.learner.resume()
    for label in model.learner.options.frozen_classes:
        if _knows(older.learner, label):
            older.learner.freeze(label)
    if not model.learner.options.learn:
        older.learner.freeze()
    return Steered(older, f"rolled back to version {version.number}")


def _forgets(term: Term, start: int, end: int) -> Iterator[tuple[int, commands.Forget]]:
    """What was forgotten in between, which the true labels must not bring back."""
    for batch in term.scanner.scan_from(term.topics.control, start):
        for offset, timestamp, value in zip(
            batch.offsets, batch.timestamps, batch.values, strict=True
        ):
            with suppress(ValueError):
                command = commands.read_command(value)
                if offset < end and isinstance(command, commands.Forget):
                    yield timestamp, command


def _import(term: Term, model: Model, command: commands.Import) -> Steered:
    if not command.blob.prefix.startswith(IMPORT):
        raise ValueError(f"the chunks of an import have keys that begin with {IMPORT}")
    term.store.discard(command.blob)
    learner = term.store.load(command.blob)
    for label in learner.classes.tolist():
        check_label(label)
    origin = command.file_sha256 or command.blob.sha256
    lineage = Lineage(origin, command.embedding_version, model.lineage.renames + 1)
    message = f"imported a model of {len(learner):,} prototypes"
    return Steered(_successor(term, model, learner, lineage), message)


def _successor(term: Term, model: Model, learner: Learner, lineage: Lineage) -> Model:
    """Another learner, at the model's position in the streams."""
    successor = Model(learner, lineage, term.intake, term.instance.registry)
    successor.feedback, successor.progress = model.feedback, Progress(model.progress.sampled)
    return successor
