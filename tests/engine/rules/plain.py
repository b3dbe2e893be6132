"""Rules and editors written straight from their definitions, one row at a time."""

import math

import numpy as np

TIE = 1e-6


def square(a, b):
    return float(sum((float(x) - float(y)) ** 2 for x, y in zip(a, b, strict=True)))


def by_distance(X, point, rows):
    return sorted(rows, key=lambda row: (square(X[row], point), row))


def knn(X, point, rows, k):
    return by_distance(X, point, rows)[:k]


def ncn(X, point, rows, k):
    chosen = []
    while len(chosen) < min(k, len(rows)):
        # Sums in place of means: the same order, and exact on whole numbers.
        target = (len(chosen) + 1) * point
        free = [row for row in rows if row not in chosen]
        chosen.append(min(free, key=lambda row: square(X[[*chosen, row]].sum(axis=0), target)))
    return chosen


def graph(X, point, rows, combine):
    def blocks(other, row):
        return combine([square(point, X[other]), square(X[other], X[row])]) < square(point, X[row])

    return by_distance(X, point, [r for r in rows if not any(blocks(other, r) for other in rows)])


NEIGHBOURHOODS = {
    "knn": knn,
    "ncn": ncn,
    "gabriel": lambda X, point, rows, k: graph(X, point, rows, sum),
    "relative": lambda X, point, rows, k: graph(X, point, rows, max),
}


def classify(rule, X, y, memberships, point, rows, tuning, base):
    """The probabilities, the class, and whether the rule accepts it."""
    classes = range(memberships.shape[1])
    neighbours = NEIGHBOURHOODS[rule.split("-")[0]](X, point, rows, tuning.k)
    total = np.zeros(len(classes))
    for row in neighbours:
        distance = math.sqrt(square(X[row], point))
        total += memberships[row] / (tuning.epsilon + distance if "prob" in rule else 1)
    probabilities = total / total.sum()
    if "shares" in rule:
        thresholds = [np.mean(y[base] == code) for code in classes]
    else:
        thresholds = [tuning.class_thresholds.get(f"c{code}", tuning.threshold) for code in classes]
    margins = probabilities - thresholds
    leaders = [code for code in classes if margins[code] >= margins.max() - TIE]
    voters = [y[row] for row in neighbours]
    winner = next((code for code in voters if code in leaders), leaders[0])
    votes = voters.count(winner)
    lead = votes - max((voters.count(code) for code in classes if code != winner), default=0)
    accepted = (
        ("shares" in rule or margins.max() > TIE)
        and votes >= tuning.min_votes
        and (tuning.min_lead == 0 or lead >= tuning.min_lead)
    )
    return probabilities, winner, accepted


def edit(X, y, tuning, rule, judges="others", repeated=False, relabels=False):
    """The rows that stay, their classes and their memberships."""
    y, memberships = y.copy(), np.eye(y.max() + 1)[y]
    rows, quiet = list(range(len(y))), 0
    random = np.random.default_rng(tuning.random_state)
    while len(rows) > 1 and quiet < (1 if judges == "others" else tuning.patience):
        jury = _juries(rows, judges, tuning.blocks, random)
        verdicts = [
            classify(rule, X, y, memberships, X[row], jury[row], tuning, rows) for row in rows
        ]
        kept = []
        for row, (probabilities, winner, accepted) in zip(rows, verdicts, strict=True):
            if accepted and (winner == y[row] or relabels):
                kept.append(row)
                if winner != y[row]:
                    y[row], memberships[row] = winner, np.eye(len(probabilities))[winner]
                if tuning.update_memberships:
                    memberships[row] = probabilities
        rows, quiet = kept, quiet + 1 if kept == rows else 0
        if not repeated:
            break
    return rows, y[rows], memberships[rows]


def _juries(rows, judges, blocks, random):
    if judges == "others":
        return {row: [other for other in rows if other != row] for row in rows}
    count = min(blocks, len(rows))
    block = dict(zip(rows, random.permutation(len(rows)) % count, strict=True))
    if judges == "next block":
        return {row: [r for r in rows if block[r] == (block[row] + 1) % count] for row in rows}
    return {row: [r for r in rows if block[r] != block[row]] for row in rows}
