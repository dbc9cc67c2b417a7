"""Groups of patients, and the ways to relabel and resample them that their design allows.

A *sample* is one patient's cells in one group. A patient with several, as before and on treatment, is *paired*.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from tissuedyn._core.fit.cohort import Cohort
from tissuedyn._core.inference import resampling


class Relabelings(NamedTuple):
    """The samples' groups: as they are in the first row, and shuffled in the others."""

    groups: np.ndarray
    smallest_pvalue: float

    def pvalue(self, statistics: np.ndarray) -> np.ndarray:
        """Give the share of the rows in which a statistic is as large as in the first."""
        return np.maximum(resampling.permutation_pvalue(statistics[0], statistics[1:]), self.smallest_pvalue)


@dataclass(frozen=True, eq=False)
class Stratum:
    """The fitted cells of one stratum. The real patients of its cohort are the samples."""

    name: str
    cohort: Cohort
    group: np.ndarray  # per sample; -1 for one that has no group or no cells here
    patient: np.ndarray  # per sample. A patient's first sample has the patient's own code.

    @cached_property
    def labels(self) -> list[int]:
        """The groups that have samples."""
        return np.unique(self.group[self.group >= 0]).tolist()

    @property
    def members(self) -> list[np.ndarray]:
        """The samples of each group."""
        return [np.flatnonzero(self.group == label) for label in self.labels]

    @cached_property
    def unit_sample(self) -> np.ndarray:
        """The sample of each of the cohort's patients, who may be tiles."""
        return np.arange(self.cohort.n_patients) if self.cohort.tile_patient is None else self.cohort.tile_patient

    def with_groups(self, *groups: int) -> Cohort:
        """Keep the cells of some groups."""
        kept_images = np.isin(self.group, groups)[self.unit_sample[self.cohort.image_patient]]
        return self.cohort.only(kept_images[self.cohort.image])

    def pairs(self) -> Iterator["Stratum"]:
        """Give every two groups as a stratum in which the others' samples have none."""
        for pair in combinations(self.labels, 2):
            yield replace(self, group=np.where(np.isin(self.group, pair), self.group, -1))

    def sizes(self) -> dict[str, int]:
        """Count the patients of two groups, or of all, for a summary."""
        n_samples = self._n_samples
        sizes = {"n_patients": int(np.count_nonzero(n_samples))}
        if len(self.labels) == 2:
            sizes = dict(zip(("n_first", "n_second"), map(len, self.members), strict=True))
        return sizes | {"n_paired": int(np.count_nonzero(n_samples > 1))}

    def n_patients(self) -> dict[str, int]:
        """Add to the `sizes` the patients who have no group."""
        fitted = np.unique(self.unit_sample[self.cohort.fitted_patients])
        return self.sizes() | {"n_without_group": int(np.count_nonzero(self.group[fitted] < 0))}

    @cached_property
    def _n_samples(self) -> np.ndarray:
        """Each patient's number of samples."""
        return np.bincount(self.patient[self.group >= 0], minlength=len(self.patient))

    @cached_property
    def _patterns(self) -> list[np.ndarray]:
        """The samples of the patients who are in the same groups, each as patients by those groups."""
        samples = np.flatnonzero(self.group >= 0)
        samples = samples[np.lexsort((self.group[samples], self.patient[samples]))]
        by_groups: dict[tuple[int, ...], list[np.ndarray]] = {}
        for own in np.split(samples, np.flatnonzero(np.diff(self.patient[samples])) + 1):
            by_groups.setdefault(tuple(self.group[own]), []).append(own)
        return [np.array(by_groups[groups]) for groups in sorted(by_groups)]

    def resampled(self, n_resamples: int, rng: np.random.Generator) -> np.ndarray:
        """Draw patients, with all their samples, among those in the same groups; count each sample in each draw."""
        weights = np.zeros((n_resamples, len(self.group)), np.int32)
        for samples in self._patterns:
            drawn = resampling.resampled_weights(np.arange(len(samples)), len(samples), n_resamples, rng)
            weights[:, samples] = drawn[..., None]
        return weights

    def relabeled(self, n_permutations: int, rng: np.random.Generator) -> Relabelings:
        """Shuffle the groups within each paired patient, and among the others. If there are few ways, list them all."""
        group = self.group.astype(np.int8)
        singles = np.flatnonzero((group >= 0) & (self._n_samples[self.patient] == 1))
        paired = [samples for samples in self._patterns if samples.shape[1] > 1]
        blocks = [singles, *(own for samples in paired for own in samples)]
        n_ways = math.prod(_n_arrangements(group[block]) for block in blocks)
        if n_ways <= n_permutations + 1:
            groups = np.tile(group, (n_ways, 1))
            ways = product(*(_arrangements(group[block]) for block in blocks))
            groups[:, np.concatenate(blocks)] = [np.concatenate(way) for way in ways]
            groups = np.vstack((group, groups[(groups != group).any(axis=1)]))
        else:
            groups = np.tile(group, (n_permutations + 1, 1))
            for samples in (singles, *paired):
                groups[1:, samples] = rng.permuted(groups[1:, samples], axis=-1)

        # Groups that merely swap their names differ just as much.
        roles = Counter(
            (np.count_nonzero(group[singles] == label), *(label in group[samples[0]] for samples in paired))
            for label in self.labels
        )
        n_alike = math.prod(map(math.factorial, roles.values()))
        return Relabelings(groups, max(n_alike / n_ways, 1 / len(groups)))


def _n_arrangements(labels: np.ndarray) -> int:
    return math.factorial(len(labels)) // math.prod(map(math.factorial, Counter(labels.tolist()).values()))


def _arrangements(labels: np.ndarray) -> Iterator[np.ndarray]:
    """List the distinct orders of some labels."""
    if not len(labels):
        yield labels
        return
    is_first = labels == labels[0]
    for places in combinations(range(len(labels)), int(is_first.sum())):
        for rest in _arrangements(labels[~is_first]):
            arranged = np.full(len(labels), labels[0])
            arranged[np.setdiff1d(range(len(labels)), places)] = rest
            yield arranged
