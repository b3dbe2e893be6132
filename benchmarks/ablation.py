"""What each part of the default learner is worth: the mean accuracy that is lost without it.

    python -m benchmarks.ablation DATA_FOLDER [FAMILY ...]

The row "another random state" changes no part, and so shows the noise.
"""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partialmethod
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.accuracy import learner_scores
from benchmarks.data import Split
from benchmarks.families import families
from cercano import Learner
from cercano.anchored import scheme
from cercano.anchored.drift.follower import Follower
from cercano.anchored.drift.transport import Account, Transport
from cercano.anchored.judges import metrics
from cercano.anchored.judges.latest import LATEST
from cercano.anchored.jury import Jury
from cercano.anchored.labelling import rounds
from cercano.anchored.panel import Panel
from cercano.anchored.referee import Judge

FAMILIES = ("few", "many", "embeddings", "drift", "creep", "real", "taught", "rare", "swap")


def changing(owner: Any, name: str, change: Callable[[Any], Any]) -> AbstractContextManager[Any]:
    """Pass each result of a method through `change`."""
    method = getattr(owner, name)
    return patch.object(owner, name, lambda *given: change(method(*given)))


def without(*judges: Judge) -> AbstractContextManager[Any]:
    return changing(Jury, "seated", lambda seated: seated & ~np.isin(list(Judge), judges))


def barring(account: Account) -> AbstractContextManager[Any]:
    barred = np.arange(len(Account)) == account
    return changing(Transport, "_margins", lambda margins: np.where(barred, np.inf, margins))


def with_options(split: Split, **options: Any) -> Learner:
    return Learner.from_seed(split.seed_x, split.seed_y, metric=split.metric, **options)


PARTS = {
    "another random state": patch.object(
        Split, "learner", partialmethod(with_options, random_state=1)
    ),
    "whitening": patch.object(metrics, "whitened", lambda metric, *_: metric),
    "weighted landmarks": patch.object(Panel, "with_weighted", lambda panel, *_: panel),
    "clouds": without(Judge.CLOUDS),
    "neighbours": without(Judge.NEIGHBOURS),
    "latest labels": without(*LATEST),
    "self-labelling": patch.object(scheme.Anchored, "_learn", lambda *_: None),
    "editing": changing(rounds, "upheld", np.ones_like),
    "allowing for the mix": changing(rounds.Round, "_hold_in_this_mix", np.ones_like),
    "shifting": barring(Account.SHIFTED),
    "carrying": barring(Account.CARRIED),
    "all drift": changing(Follower, "watch", lambda _: 0.0),
    "editing after a change": patch.object(Panel, "uncontradicted", lambda _, every, __: every),
}


def main(folder: str, *chosen: str) -> None:
    trials = {name: list(families(Path(folder))[name]) for name in chosen or FAMILIES}

    def means() -> pd.Series:
        return pd.Series(
            {
                name: np.mean([learner_scores(x)["Cercano"] for x in family])
                for name, family in trials.items()
            }
        )

    whole, losses = means(), {}
    for title, switch in PARTS.items():
        with switch:
            losses[title] = whole - means()
        print(f"{title}: done", file=sys.stderr)
    print(pd.DataFrame({"whole": whole} | losses).T.round(1).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
