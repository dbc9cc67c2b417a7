"""From a marker's values to each cell's score: the standard deviations of signal by which it exceeds the noise."""

from typing import NamedTuple

import numpy as np

from tissuedyn._core.labels import bleed, cutoffs
from tissuedyn._core.labels.contacts import Contacts, Excess, Places
from tissuedyn._core.labels.levels import Levels


class Scores(NamedTuple):
    """A marker on one scale for all cells."""

    excess: np.ndarray  # over the noise level, in units of the gain
    width: np.ndarray  # of the background, in those units; per cell, or one for all
    spreads: np.ndarray  # of each type's signal
    types: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, levels: Levels, types: np.ndarray, n_types: int, *, steady: bool) -> "Scores":
        """Scale values by `levels`, which are given per cell or once. Unless `steady`, the spreads are the papers'."""
        excess = (values - levels.noise) / levels.gain
        width = (levels.noise - levels.center) / levels.gain
        if steady:
            spreads = cutoffs.steady_spreads(excess, types, n_types, width)
        else:
            spreads = cutoffs.spreads(excess, types, n_types)
        return cls(excess, width, spreads, types)

    @property
    def cell_spreads(self) -> np.ndarray:
        """Each cell's spread. One without a type gets the usual, since its marker bleeds too."""
        usual = np.median(self.spreads) if len(self.spreads) else np.inf
        return np.append(self.spreads, usual).take(self.types)

    def of_cells(self) -> np.ndarray:
        """Give each cell its score; NaN where it has no value."""
        with np.errstate(over="ignore"):  # one cell above the noise has no spread, and passes any threshold
            return self.excess / np.maximum(self.cell_spreads, 1e-300)


class Checked(NamedTuple):
    """Scores after the look at touching cells."""

    score: np.ndarray
    bleed: float  # the share of a touching cell's signal that was taken out
    before: Excess
    after: Excess


def check_contacts(scores: Scores, threshold: float, places: Places, *, take_out: bool) -> Checked:
    """Measure the contact excess of the cells that score above `threshold`, and take out the bleed if asked to."""
    score = scores.of_cells()
    positive, labelled = score > threshold, ~np.isnan(score)
    contacts = Contacts.of(places, positive)
    rings = contacts.rings(positive, labelled)
    before = rings.excess_by_image(positive, places.image).total()
    if not (take_out and positive.any()):
        return Checked(score, 0.0, before, before)
    signal = scores.excess + scores.width
    margin = threshold * scores.cell_spreads if threshold else np.zeros(len(score))  # a spread can be infinite
    found = bleed.take_out(signal, scores.width + margin, contacts, rings)
    if not found.share:
        return Checked(score, 0.0, before, before)
    score = scores._replace(excess=scores.excess + (found.signal - signal)).of_cells()
    corrected = score > threshold
    if (corrected & ~positive).any():
        contacts = Contacts.of(places, corrected)
    after = contacts.rings(corrected, labelled).excess_by_image(corrected, places.image).total()
    return Checked(score, float(found.share), before, after)
