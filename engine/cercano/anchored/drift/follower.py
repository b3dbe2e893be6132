"""Watching for drift, and following it while it lasts."""

from dataclasses import dataclass, replace
from typing import Self

from cercano.anchored.constants import ALARM, FEW, MEMORY, PATIENCE, PIECE
from cercano.anchored.drift.fitting import fit_modes
from cercano.anchored.drift.lookout import Lookout, watch
from cercano.anchored.drift.modes import Modes
from cercano.anchored.drift.transport import Account, Transport
from cercano.anchored.panel import Panel
from cercano.anchored.witnesses import Witnesses
from cercano.base.prototypes import Prototypes, Samples
from cercano.scheme.context import Context
from cercano.support.arrays import Indices, Vectors


@dataclass
class Follower:
    home: Modes  # of the latest true labels
    taught: int  # true labels, when `home` was sketched
    lookout: Lookout
    since: int  # when watching or following began
    transport: Transport | None = None  # from an alarm until rest explains the stream again
    is_following: bool = False

    def __post_init__(self) -> None:
        watched = len(self.lookout.leans) == len(self._watched_modes.codes)
        if not (self.transport if self.is_following else watched):
            raise ValueError("the follower does not fit its modes")

    @classmethod
    def at_rest(cls, context: Context, witnesses: Witnesses) -> Self:
        home = _sketch(context, witnesses)
        return cls(home, context.tally.taught, Lookout.over(home), context.tally.seen)

    @property
    def account(self) -> Account:
        return self.transport.account if self.transport else Account.NONE

    def watch(self, vectors: Vectors, panel: Panel) -> float:
        """Returns the samples' lean, as a share of that which is an alarm."""
        return (
            watch(self.lookout, self._watched_modes, self.taken_back(vectors), panel.drift_scales())
            / ALARM
        )

    def set_off(self, context: Context, witnesses: Witnesses, panel: Panel, since: int) -> None:
        """Start following, from that point of the stream."""
        if self.transport is None:
            if context.tally.taught > self.taught:
                self.home, self.taught = _sketch(context, witnesses), context.tally.taught
            self.transport = Transport.starting(
                self.home, _latest(context, witnesses), panel, since
            )
        self.is_following, self.since = True, context.tally.seen

    def follow(self, context: Context, samples: Samples, repeated: float) -> float:
        """Returns how far the classes went, in deviations."""
        if not (self.transport and len(samples)):
            return 0.0
        transport = self.transport
        transport.compare(samples.vectors[-PIECE:], repeated)
        if transport.has_lost_the_modes:
            if context.tally.taught > 1.25 * self.taught + FEW:
                witnesses = Witnesses.among(context.knowledge.held)
                self.home, self.taught = _sketch(context, witnesses), context.tally.taught
            transport.undo_carrying(self.home)
        return transport.follow(samples.vectors, context.learning, int(samples.born[-1]))

    def rest_if_still(self, seen: int) -> None:
        if (
            self.transport
            and seen - self.since > PATIENCE
            and self.transport.is_still(seen - PATIENCE)
        ):
            if self.account is Account.NONE:
                self.transport = None
            self.is_following, self.since = False, seen
            self.lookout = Lookout.over(self._watched_modes)

    def take_in(self, context: Context, witnesses: Witnesses) -> None:
        """Let new true labels into the reference."""
        if self.transport:
            self.transport.refer_to(_latest(context, witnesses))

    def sketch_anew(self, context: Context, witnesses: Witnesses, codes: Indices) -> None:
        """After anchors were erased or the classes changed. The way made so far is kept."""
        self.home, self.taught = _sketch(context, witnesses), context.tally.taught
        if self.transport:
            self.transport.modes.codes[:] = codes[self.transport.modes.codes]
            self.transport.sketch_anew(_latest(context, witnesses))
            self.transport.panel = Panel.fit(context, self.unshifted(context, witnesses))
        self.lookout = Lookout.over(self._watched_modes)

    def unshifted(self, context: Context, witnesses: Witnesses) -> Witnesses:
        samples = context.knowledge.held.unlabelled()[witnesses.rows]
        return (
            replace(witnesses, vectors=self.transport.unshifted(samples))
            if self.transport
            else witnesses
        )

    def brought_forward(self, samples: Samples, codes: Indices) -> Vectors:
        return self.transport.brought_forward(samples, codes) if self.transport else samples.vectors

    def taken_back(self, vectors: Vectors) -> Vectors:
        """Today's samples without the shift, if one is in force."""
        if self.transport and self.account is Account.SHIFTED:
            return vectors - self.transport.offset
        return vectors

    @property
    def _watched_modes(self) -> Modes:
        if self.transport and self.account is Account.CARRIED:
            return self.transport.modes
        return self.home


def _sketch(context: Context, witnesses: Witnesses) -> Modes:
    """A seed tells of one time. Of labels from many times, only the latest tell of today."""
    if context.tally.taught:
        witnesses = witnesses.at_most(2 * FEW * max(2, len(context.classes)))
    return fit_modes(witnesses.vectors, witnesses.codes)


def _latest(context: Context, witnesses: Witnesses) -> Prototypes:
    most = min(FEW * max(len(context.classes), 4), MEMORY)
    return context.knowledge.held[witnesses.at_most(most).rows]
