"""Suggest which types to model, from the pairs that show an effect."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from tissuedyn._core.base.layout import Layout

_MOST_MODELLED = 3  # more cannot be seen in a phase portrait or two
_SMALLEST_QVALUE = 1e-6  # beyond it an effect is simply there, and must not outweigh several others


def types_table(pairs: pd.DataFrame, layout: Layout, responds: Callable[[str], bool]) -> pd.DataFrame:
    """Count each type's effects, its states' among them, and give it a role: "model", "covariate" or none.

    A type that only drives others is a covariate, since no model of it could be supported. `responds` is asked of
    those that no pair shows to be affected.
    """
    subjects, neighbors = (pairs[column].map(layout.type_name) for column in ("cell_type", "neighbor"))
    types = pd.Index(list(dict.fromkeys([*subjects, *neighbors])), dtype=object)
    shown = pairs["significant"].to_numpy()
    evidence = np.zeros((len(types), len(types)))  # of a column's effect on a row
    np.maximum.at(
        evidence,
        (types.get_indexer(subjects[shown]), types.get_indexer(neighbors[shown])),
        -np.log(np.maximum(pairs["qvalue"].to_numpy()[shown], _SMALLEST_QVALUE)),
    )
    modelled = [i for i in _most_linked(evidence) if evidence[i].any() or responds(types[i])]
    roles = np.full(len(types), "", object)
    roles[evidence[modelled].any(axis=0)] = "covariate"
    roles[modelled] = "model"
    counts = {"affected_by": np.count_nonzero(evidence, axis=1), "affects": np.count_nonzero(evidence, axis=0)}
    return pd.DataFrame({"cell_type": types, **counts, "role": roles})


def _most_linked(evidence: np.ndarray) -> list[int]:
    """Take the two types that are most clearly linked, and then the one most linked to those."""
    if not evidence.any():
        return []
    links = evidence + evidence.T
    np.fill_diagonal(links, 0)
    if not links.any():
        return [int(evidence.diagonal().argmax())]
    chosen = [int(links.max(axis=1).argmax())]
    while len(chosen) < _MOST_MODELLED:
        to_chosen = links[chosen].sum(axis=0)
        to_chosen[chosen] = 0
        if not to_chosen.any():
            break
        chosen.append(int(to_chosen.argmax()))
    return chosen
