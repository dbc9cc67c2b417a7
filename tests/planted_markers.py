"""Synthetic markers with a known truth, on synthetic or real geometry: for the tests and the benchmarks of labels."""

import anndata as ad
import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import expit

import tissuedyn as td


def f1(called, truth):
    called, truth = np.asarray(called, bool), np.asarray(truth, bool)
    return 2 * (called & truth).sum() / max(called.sum() + truth.sum(), 1)


def otsu(values):
    """Find the split with the largest variance between its two sides."""
    ordered = np.sort(values)
    sums, n_low = np.cumsum(ordered), np.arange(1, len(ordered))
    n_high = len(ordered) - n_low
    return ordered[np.argmax(n_low * n_high * (sums[:-1] / n_low - (sums[-1] - sums[:-1]) / n_high) ** 2)]


def table_of(values, name="Ki67"):
    obs = pd.DataFrame(index=pd.Index(np.arange(len(values)).astype(str), dtype=object))
    return ad.AnnData(np.asarray(values, float)[:, None], obs, pd.DataFrame(index=pd.Index([name], dtype=object)))


def count(cells, **options):
    td.tl.neighborhoods(cells, "cell_type", **{"library_key": "image", "um_per_unit": 1, **options})
    return cells


def labelled(cells, marker="Ki67", **options):
    """Call and then count, as the README does, and give the labels."""
    td.tl.call_divisions(cells, marker, cluster_key="cell_type", **options)
    return count(cells).obs[options.get("key_added", "dividing")].to_numpy(bool)


def packed(n_images=30, side=50, seed=0):
    """Cells of types A, B and C on a jittered lattice 10 um apart, with holes, and with A in patches."""
    rng = np.random.default_rng(seed)
    row, column = np.divmod(np.arange(side * side), side)
    lattice = 10 * np.column_stack((column + row % 2 / 2, row * 3**0.5 / 2))

    def waves(xy, um):
        return np.cos(xy @ rng.normal(0, 1 / um, (2, 8)) + rng.uniform(0, 2 * np.pi, 8)).sum(axis=1) / 2

    images = []
    for image in range(n_images):
        xy = lattice + rng.normal(0, 1.2, lattice.shape)
        is_a = rng.random(len(xy)) < expit(0.5 + waves(xy, 50))
        cells = {"x": xy[:, 0], "y": xy[:, 1], "cell_type": np.where(is_a, "A", rng.choice(["B", "C"], len(xy)))}
        kept = rng.random(len(xy)) < expit(1.5 + 2 * waves(xy, 60))
        images.append(pd.DataFrame(cells)[kept].assign(image=f"image_{image}", patient=f"patient_{image}"))
    obs = pd.concat(images, ignore_index=True)
    obs.index = pd.Index(obs.index.astype(str), dtype=object)
    return ad.AnnData(obs=obs.iloc[:, 2:].astype("category"), obsm={"spatial": obs[["x", "y"]].to_numpy()})


class Tissue:
    """Real or synthetic positions and types, on which markers are planted."""

    def __init__(self, cells, main_type):
        self.obs, self.xy = cells.obs[["cell_type", "image", "patient"]], cells.obsm["spatial"].astype(float)
        self.image, self.cell_type = (self.obs[key].cat.codes.to_numpy(int) for key in ("image", "cell_type"))
        self.tree = KDTree(self.xy + 1e5 * self.image[:, None])
        self.pairs = self.tree.query_pairs(14, output_type="ndarray").T
        self.distance = np.linalg.norm(self.xy[self.pairs[0]] - self.xy[self.pairs[1]], axis=1)
        counts = count(self.cells(np.zeros(len(self.xy)))).obsm["neighborhood"][main_type].fillna(1).to_numpy()
        self.crowding = np.log2(1 + counts) - np.log2(1 + counts[self.obs["cell_type"] == main_type]).mean()

    def cells(self, values):
        return ad.AnnData(table_of(values).X, self.obs.copy(), table_of([0]).var, obsm={"spatial": self.xy})

    def divisions(self, rng, slope=0.0, image_sd=0.7, clustered=False):
        """Draw who divides. With `clustered`, there are hot spots at nine times the odds, and pairs of sisters."""
        n_cells = len(self.xy)
        logit = -2.8 + rng.normal(0, image_sd, self.image.max() + 1)[self.image] + slope * self.crowding
        if not clustered:
            return rng.random(n_cells) < expit(logit)
        spots = KDTree(self.tree.data[rng.choice(n_cells, n_cells // 300)])
        dividing = rng.random(n_cells) < expit(logit - 0.8 + 2.2 * (spots.query(self.tree.data)[0] < 35))
        mothers = np.flatnonzero(dividing & (rng.random(n_cells) < 0.6))
        nearest = self.tree.query(self.tree.data[mothers], 2)[1][:, 1]
        dividing[nearest[self.cell_type[nearest] == self.cell_type[mothers]]] = True
        return dividing

    def marked(self, rng, dividing, bleed=0.0, stain="separate", uneven=False, conserved=False):
        """Stain the cells, and give each a share `bleed` of its neighbours' signal, falling from 8 um to 14 um.

        With `uneven` that is the mean of a random share for each pair, and with `conserved` the giver loses it.
        """
        background, signal = STAINS[stain](rng, len(dividing))
        signal = signal * dividing
        share = bleed * np.clip((14 - self.distance) / 6, 0, 1)
        share = np.tile(share * rng.exponential(1, len(share)) if uneven else share, 2)
        giver, taker = np.hstack((self.pairs, self.pairs[::-1]))
        kept = np.maximum(1 - np.bincount(giver, share, len(signal)), 0.1) if conserved else 1
        return self.cells(background + kept * signal + np.bincount(taker, share * signal[giver], len(signal)))


STAINS = {  # each gives the background and the signal
    "separate": lambda rng, n: (rng.gamma(4, 0.05, n), rng.lognormal(1.5, 0.45, n)),
    "overlapping": lambda rng, n: (1 + rng.gamma(2, 0.13, n), 0.7 + rng.exponential(2.3, n)),  # as in IMC
    "zero-inflated": lambda rng, n: (np.zeros(n), rng.gamma(0.8, 0.65, n)),  # as in MIBI
}
