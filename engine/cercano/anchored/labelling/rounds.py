"""A round of self-labelling: admit samples, estimate all such labels afresh, and edit.

Each round starts from what the true labels alone say, so no error is handed on to the next.
"""

import numpy as np

from cercano.anchored.constants import (
    BALANCING,
    FEW,
    FOLDS,
    NEIGHBOURS,
    OPINION_SHARPNESS,
    QUOTA,
    SWEEPS,
    TRUST,
)
from cercano.anchored.judges.clouds import Clouds
from cercano.anchored.judges.neighbours import neighbours_vote
from cercano.anchored.labelling.propagation import propagate
from cercano.anchored.labelling.room import self_labelled
from cercano.anchored.panel import Panel, whitening
from cercano.anchored.referee import Judge, Referee, softmax
from cercano.anchored.witnesses import Witnesses
from cercano.base.prototypes import Prototypes, Samples, ranks_within
from cercano.editing.judgement import upheld
from cercano.rules.vote import fading_weights, vote
from cercano.scheme.context import Context
from cercano.search import without_own
from cercano.support.arrays import Distances, Indices, Mask, Memberships, Vectors

Links = tuple[Distances, Indices]


class Round:
    def __init__(self, context: Context, panel: Panel, witnesses: Witnesses) -> None:
        self._context, self._panel, self._witnesses = context, panel, witnesses
        counts = witnesses.targets.sum(axis=0, dtype=float) + 1
        self._shares = counts / counts.sum()

    def admit(self, samples: Samples, most: int) -> Prototypes:
        """No class gets far more than its share, or it would crowd out the others' anchors."""
        context, panel = self._context, self._panel
        apart = panel.whitened.vote(samples.vectors)[1]
        samples = samples[(apart <= panel.fence) & (apart > panel.spacing / 20)]
        opinions = panel.opinions(samples.vectors)
        codes = opinions.argmax(axis=1)
        rows = np.flatnonzero(self._hold_in_this_mix(opinions))
        growth = np.sort(np.bincount(codes[rows], minlength=len(self._shares)) / self._shares)
        quotas = QUOTA * growth[(len(growth) - 1) // 2] * self._shares + 5
        rows = rows[ranks_within(codes[rows]) < quotas[codes[rows]]]
        rows = rows[context.learning[codes[rows]]][:most]
        return context.knowledge.held.self_labelled(samples[rows], opinions[rows])

    def learn(self, new: Prototypes, remeasure: bool, referee: Referee | None) -> Clouds:
        """Add the newcomers, and estimate. A `referee` is told how that fares on the seed.

        Returns the clouds that the true labels and the self-labelled prototypes make together.
        """
        context, panel, witnesses = self._context, self._panel, self._witnesses
        knowledge, old = context.knowledge, self_labelled(context)
        rows = np.concatenate([old, len(knowledge) + np.arange(len(new))])
        knowledge.add(new)
        if not len(rows):
            return panel.clouds
        vectors, memberships = knowledge.held.vectors[rows], knowledge.held.memberships
        opinions = panel.opinions(vectors)
        if remeasure or knowledge.index.is_worn:
            every = np.r_[witnesses.vectors, vectors], np.r_[witnesses.targets, opinions]
            knowledge.measure_by(whitening(context, panel.clouds.metric, *every))
        distances, neighbours = links = self._links(rows)
        if referee is not None:
            self._cross_validate(referee, rows, links)
        self._estimate(memberships, rows, links, opinions)
        codes, fresh = memberships[rows].argmax(axis=1), slice(len(old), None)
        votes = vote(fading_weights(distances[fresh], 1.0, 2.0), neighbours[fresh], memberships)
        failed = ~context.learning[codes]
        failed[fresh] |= ~upheld(votes, codes[fresh])
        knowledge.remove(rows[failed])
        context.tally.edited += int(failed.sum())
        context.tally.admitted += int((~failed[fresh]).sum())
        return self._clouds(witnesses, vectors, opinions)

    def _hold_in_this_mix(self, opinions: Memberships) -> Mask:
        """Mark the labels that stay once the samples' own mix of classes is allowed for.

        In a run of one class, what seems to be of the others is its strays. The mix is estimated
        by EM, as Saerens, Latinne and Decaestecker do.
        """
        softened, lift = (
            opinions.astype(float) ** (1 / OPINION_SHARPNESS) + 1e-12,
            np.ones(len(self._shares)),
        )
        doubt = FEW + 5 * len(lift)  # made-up samples in the true labels' mix
        for _ in range(20):
            shares = softened * lift
            shares /= shares.sum(axis=1, keepdims=True)
            lift = (shares.sum(axis=0) / self._shares + doubt) / (len(shares) + doubt)
        return np.equal(shares.argmax(axis=1), opinions.argmax(axis=1))

    def _links(self, rows: Indices) -> Links:
        knowledge = self._context.knowledge
        return without_own(*knowledge.nearest(knowledge.held.vectors[rows], NEIGHBOURS + 1), rows)

    def _estimate(
        self, memberships: Memberships, rows: Indices, links: Links, opinions: Memberships
    ) -> None:
        memberships[rows], weights = opinions, fading_weights(links[0], 1.0, 2.0)
        firmness = TRUST, SWEEPS, BALANCING
        propagate(memberships, rows, links[1], weights, opinions, self._shares, *firmness)

    def _clouds(self, witnesses: Witnesses, vectors: Vectors, opinions: Memberships) -> Clouds:
        """By a step of EM. More let them wander, and pay only if true labels are very few."""
        metric, every = self._panel.clouds.metric, np.r_[witnesses.vectors, vectors]
        for _ in range(1 + FEW * len(self._shares) // (2 * len(witnesses) + 1)):
            opinions = Clouds.fit(metric, every, np.r_[witnesses.targets, opinions]).log_odds(
                vectors
            )
            softmax(opinions)
        return Clouds.fit(metric, every, np.r_[witnesses.targets, opinions])

    def _cross_validate(self, referee: Referee, rows: Indices, links: Links) -> None:
        """Do the round without each fold of the true labels, and record how it labels that fold."""
        witnesses, held = self._witnesses, self._context.knowledge.held
        recorded = np.flatnonzero(referee.held_out)
        slot_of = dict(zip(referee.serials[recorded].tolist(), recorded.tolist(), strict=True))
        slots = np.array(
            [slot_of.get(serial, -1) for serial in held.serial[witnesses.rows].tolist()]
        )
        folds, vectors = witnesses.folds(), held.vectors[rows]
        for fold in range(FOLDS):
            hidden, others = (folds == fold) & (slots >= 0), witnesses[folds != fold]
            if not hidden.any():
                continue
            unknown, own = witnesses[hidden], self._links(witnesses.rows[hidden])
            opinions = self._panel.knowing_only(others).opinions(np.r_[vectors, unknown.vectors])
            memberships, all_links = (
                held.memberships.copy(),
                (np.r_[links[0], own[0]], np.r_[links[1], own[1]]),
            )
            self._estimate(memberships, np.r_[rows, unknown.rows], all_links, opinions)
            referee.scores[slots[hidden], Judge.NEIGHBOURS] = neighbours_vote(*own, memberships)
            clouds = self._clouds(others, vectors, opinions[: len(rows)])
            referee.scores[slots[hidden], Judge.CLOUDS] = clouds.vote(unknown.vectors)
