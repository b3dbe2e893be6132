"""Every editor: judge each prototype by a rule on others, then drop all that fail at once."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cercano.base.prototypes import one_hot
from cercano.examples import Examples
from cercano.rules.named import RULES, VOTES, Rule, Verdict
from cercano.rules.tuning import Tuning, look_up


@dataclass(frozen=True)
class Editor:
    """
    >>> examples = Examples.of([[0], [1], [2], [3], [4]], ["a", "a", "b", "a", "a"])
    >>> EDITORS["wilson"](examples, Tuning()).rows
    array([0, 1, 3, 4])
    """

    rule: str
    judges: Literal["others", "next block", "other blocks"] = "others"
    repeated: bool = False  # until a pass drops nothing; with random blocks, several in a row
    relabels: bool = False  # a prototype takes the class that the rule accepts

    def __call__(self, examples: Examples, tuning: Tuning) -> Examples:
        rule = self._rule(tuning)
        random = np.random.default_rng(tuning.random_state)
        patience = 1 if self.judges == "others" else tuning.patience
        quiet = 0
        while quiet < patience and len(examples) > 1:
            verdict = self._judge(examples, rule, tuning, random)
            edited = self._enforce(examples, verdict, tuning)
            quiet = quiet + 1 if len(edited) == len(examples) else 0
            examples = edited
            if not self.repeated:
                break
        return examples

    def most_rows(self, width: int, tuning: Tuning) -> float:
        return self._rule(tuning).most_rows(width)

    def _rule(self, tuning: Tuning) -> Rule:
        return look_up(tuning.rule or self.rule, RULES, "rule")

    def _judge(
        self, examples: Examples, rule: Rule, tuning: Tuning, random: np.random.Generator
    ) -> Verdict:
        if self.judges == "others":
            return rule.classify(examples, None, tuning)
        count = min(tuning.blocks, len(examples))
        blocks = random.permutation(len(examples)) % count
        parts = []
        for block in range(count):
            judges = (
                blocks == (block + 1) % count if self.judges == "next block" else blocks != block
            )
            parts.append(
                rule.classify(examples.take(judges), examples.vectors[blocks == block], tuning)
            )
        places = np.argsort(np.argsort(blocks, kind="stable"))
        probabilities, codes, accepted = Verdict.joined(parts)
        return Verdict(probabilities[places], codes[places], accepted[places])

    def _enforce(self, examples: Examples, verdict: Verdict, tuning: Tuning) -> Examples:
        agrees = verdict.codes == examples.codes
        memberships = examples.memberships
        if tuning.update_memberships:
            memberships = verdict.probabilities
        elif self.relabels:
            crisp = one_hot(verdict.codes, len(examples.classes))
            memberships = np.where(agrees[:, None], memberships, crisp)
        judged = replace(examples, codes=verdict.codes, memberships=memberships)
        return judged.take(verdict.accepted & (agrees | self.relabels))


_STEMS = {"wilson": "knn", "wilsoncn": "ncn", "gabriel": "gabriel", "relative": "relative"}
_ONE_PASS = {stem + vote: Editor(rule + vote) for stem, rule in _STEMS.items() for vote in VOTES}

EDITORS = {
    **_ONE_PASS,
    **{f"{name}-repeated": replace(one, repeated=True) for name, one in _ONE_PASS.items()},
    **{f"{name}-relabel": replace(one, relabels=True) for name, one in _ONE_PASS.items()},
    "holdout": Editor("knn", "next block"),
    "cross-validation": Editor("knn", "other blocks"),
    "multiedit": Editor("knn", "next block", repeated=True),
    "multiedit-cv": Editor("knn", "other blocks", repeated=True),
}
