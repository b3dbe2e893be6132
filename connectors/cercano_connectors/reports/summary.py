"""What the terminal and the page both say about an evaluation."""

from typing import Any

from cercano.evaluation.comparison import BEST_RIVAL, FROZEN, Comparison

HEADER = ("", "accuracy", "balanced", "coverage", "if confident")


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def score_rows(comparison: Comparison) -> list[list[str]]:
    return [[entry.name, *map(percent, entry.scores().values())] for entry in comparison.entries]


def setting(comparison: Comparison) -> list[str]:
    """How the labels were hidden, in sentences."""
    split, feedback, unseeded = comparison.split, comparison.feedback, comparison.unseeded
    order = "shuffled" if split.shuffled else "in the file's order"
    sentences = [f"The seed has {len(split.seed):,} rows; {len(split.stream):,} follow, {order}."]
    if feedback.rate:
        late = f", {feedback.delay:,} rows late" if feedback.delay else ""
        sentences.append(f"Of these, {comparison.run.taught:,} get their true label{late}.")
    if len(unseeded):
        names = ", ".join(map(str, unseeded[:5])) + (", ..." if len(unseeded) > 5 else "")
        sentences.append(f"The seed lacks {len(unseeded)} of the classes: {names}.")
    return sentences


def verdict(comparison: Comparison, precision: float) -> list[str]:
    sentences = [
        f"Against the best rival ({comparison.rival}), {_change(comparison, BEST_RIVAL)}.",
        f"Against the frozen classifier, {_change(comparison, FROZEN)}.",
    ]
    goal = f"{100 * precision:g}% precision"
    if reached := comparison.tradeoff.reaching(precision):
        threshold, coverage = reached
        return [
            *sentences,
            f"A threshold of {threshold:g} gives {goal}, on {coverage:.1%} of rows.",
        ]
    return [*sentences, f"No threshold gives {goal}."]


def _change(comparison: Comparison, other: str) -> str:
    gain = 100 * (comparison.learner.right.mean() - comparison.entry(other).right.mean())
    change = f"{'gains' if gain >= 0 else 'loses'} {abs(gain):.1f} points"
    return f"{comparison.learner.name} {change} of accuracy"


def as_json(comparison: Comparison, precision: float) -> dict[str, Any]:
    threshold, coverage = comparison.tradeoff.reaching(precision) or (None, None)
    return {
        "seed_rows": len(comparison.split.seed),
        "stream_rows": len(comparison.split.stream),
        "shuffled": comparison.split.shuffled,
        "taught": comparison.run.taught,
        "unseeded_classes": comparison.unseeded.tolist(),
        "drift_events": int(comparison.run.drift_events.sum()),
        "scores": {entry.name: entry.scores() for entry in comparison.entries},
        "best_rival": comparison.rival,
        "precision": {"goal": precision, "threshold": threshold, "coverage": coverage},
    }
