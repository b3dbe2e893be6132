"""The default scheme: self-labelled prototypes tied to the true labels, and carried by drift."""

from cercano.anchored.scheme import Anchored

__all__ = ["Anchored"]
