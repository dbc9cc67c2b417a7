"""Find the radius at which a neighbour acts, and pay for that search in its p-value and interval."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from tissuedyn._core.inference.interactions.pairs import Pair
from tissuedyn._core.inference.interactions.slopes import Slope

_WORSE = 0.05  # the one-sided p-value below which a radius fits worse than the best
_DOUBTED_FREEDOM = 2  # at which a correlation is halved: few patients show a high one by chance
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Search:
    """One neighbour at each radius, in rising order. With one radius there is nothing to pay for."""

    pairs: list[Pair]
    fades: bool = False  # whether a curve in the own count explains the effect at the best radius

    @cached_property
    def _slopes(self) -> dict[int, Slope]:
        return {radius: pair.slope for radius, pair in enumerate(self.pairs) if pair.slope is not None}

    @cached_property
    def best(self) -> int:
        """The radius that fits best; the widest if none could be tested."""
        return min(self._slopes, key=lambda radius: self._slopes[radius].losses.sum(), default=len(self.pairs) - 1)

    def is_plausible(self, radius: int) -> bool:
        """Tell whether a radius is untested, or the best one fails to beat it from patient to patient."""
        from scipy.special import stdtrit

        if radius == self.best or radius not in self._slopes:
            return True
        best = self._slopes[self.best]
        excess = (self._slopes[radius].losses - best.losses)[best.losses > 0]
        error = excess.std(ddof=1) / np.sqrt(len(excess))
        return bool(excess.mean() <= stdtrit(best.freedom, 1 - _WORSE) * error)

    @cached_property
    def _correlations(self) -> np.ndarray:
        """How alike the estimates at each radius and the next are, from their changes without each patient."""
        found = []
        for near, far in pairwise(self._slopes.values()):
            lengths = np.linalg.norm(near.deviations) * np.linalg.norm(far.deviations)
            freedom = min(near.freedom, far.freedom)
            trust = freedom / (freedom + _DOUBTED_FREEDOM)
            found.append(trust * abs(near.deviations @ far.deviations) / max(lengths, _TINY))
        return np.array(found)

    def paid_for(self, pvalue: float) -> float:
        """Turn the p-value at one radius into that of the search."""
        return chance_of_any(pvalue, self._correlations)

    def alpha_of_each(self, alpha: float) -> float:
        """Find the error rate at each radius under which the intervals at all of them hold together."""
        from scipy.optimize import brentq

        if len(self._slopes) < 2:
            return alpha
        return float(brentq(lambda each: self.paid_for(each) - alpha, 0, alpha))


def chance_of_any(pvalue: float, correlations: np.ndarray) -> float:
    """Bound the chance that any in a chain of two-sided normal tests reaches a p-value, after Hunter and Worsley.

    Each test adds the chance that it does while the one before it does not, which is less than Bonferroni adds.
    """
    from scipy.special import ndtri, owens_t

    z = -ndtri(pvalue / 2)
    slant = np.sqrt((1 - correlations) / (1 + correlations))
    added = 4 * (owens_t(z, slant) + owens_t(z, 1 / slant)) - pvalue
    return float(min(pvalue + np.clip(added, 0, pvalue).sum(), 1))
