"""From votes to decisions: which class wins, and whether it wins clearly enough."""

# Probabilities are sums of 32-bit numbers: two that are closer than this are equal.
TIE = 1e-6
