"""The form of a caveat."""

from typing import NamedTuple

MAX_NAMED = 6
"""Types in one sentence."""


class Caveat(NamedTuple):
    """One thing to know."""

    text: str  # a sentence
    brief: str  # a few words, for a table's row
    is_alert: bool = False  # whether the result may be noise


def listed(names: list[str], n_all: int) -> str:
    """Name a few types, or count many."""
    return ", ".join(names) if len(names) <= MAX_NAMED else f"{len(names)} of {n_all} types"
