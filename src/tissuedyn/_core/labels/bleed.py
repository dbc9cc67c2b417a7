"""Take out the marker that segmentation gave to a positive cell's neighbours.

Each cell loses a share of every brighter positive neighbour's signal. The mean share at each distance is measured on
the dim cells beside positive ones. Real bleed is uneven, and its rare large shares make most false labels, so the
share is then raised until the contact excess is gone. Without evidence of bleed, no value changes.
"""

from typing import NamedTuple

import numpy as np

from tissuedyn._core.labels.contacts import APART, NOTABLE, TOUCHING, Contacts, Excess, Rings

_RINGS = np.array([0.8, 1.0, 1.2, 1.4, APART[0]], np.float32)  # their outer edges, in spacings
_USUAL_FALL = np.array([1, 5 / 6, 1 / 2, 1 / 6, 0])  # of the share, over the rings
_USUAL_WEIGHT = 0.01  # a measured share above this sets its own fall
_DIM = 0.6  # of its brightest neighbour: up to this, a cell's value can be bleed
_FEWEST_MIXED = 0.05  # of the contacts; with fewer, cells of one type have to serve
_FEWEST_TARGETS = 50

# Standard errors over which each kind of evidence comes to be believed.
_SHARE_IS_REAL = (3, 5)
_EXCESS_IS_REAL = (1, 2)
_LOSS_IS_REAL = (2, 4)

_MOST_UNEVEN = 30  # times the mean share that may be added to it, and
_MOST_SHARED = 0.8  # the most that they may come to
_N_TRIALS = 100
_LEFT_OVER = 0.5  # standard errors of contact excess that may stay
_BRIGHTEST = 4  # times the mean: the most that one cell counts in measuring the loss


class Bleed(NamedTuple):
    """What was taken out."""

    signal: np.ndarray  # each cell's own
    share: float  # of a touching neighbour's signal


def take_out(signal: np.ndarray, cutoff: np.ndarray, contacts: Contacts, rings: Rings) -> Bleed:
    """Correct each cell's `signal` over the background, given the contacts of the cells above their `cutoff`."""
    positive = signal > cutoff
    ring = _RINGS.searchsorted(contacts.pairs.distance)
    shares, error = _mean_shares(signal, positive, contacts, ring)
    belief = float(np.interp(shares[0] / error, _SHARE_IS_REAL, (0, 1)))
    if not belief and not _excess_belief(rings.excess_by_image(positive, contacts.places.image).total()):
        return Bleed(signal, 0.0)
    most_added = np.clip(_MOST_SHARED - shares[0], 0, _MOST_UNEVEN * (shares[0] + error))
    shares = belief * shares
    fall = (shares + _USUAL_WEIGHT * _USUAL_FALL) / (shares[0] + _USUAL_WEIGHT)

    source, target, _ = contacts.pairs
    giving = np.flatnonzero((ring < len(_RINGS)) & (signal.take(source) > signal.take(target)))
    given, taker, ring = signal.take(source[giving]), target[giving], ring[giving]
    own, exposure = signal, np.bincount(taker, fall[ring] * given, len(signal))
    if belief:
        own = signal - np.bincount(taker, shares[ring] * given, len(signal))
        kept = _kept_shares(own, cutoff, contacts, shares)
        own, exposure = own / kept, exposure / kept

    trials = np.linspace(0, most_added, _N_TRIALS)
    excess = _excess_of_trials(trials, own - cutoff, exposure, rings)
    at_first = Excess(*(counts[0] for counts in excess))
    # Where the dim cells show bleed, any excess is taken for it; elsewhere only one that hot spots do not reach.
    belief = min(belief * _excess_belief(at_first, 1) + _excess_belief(at_first), 1)
    is_left = excess.ratio > np.exp(_LEFT_OVER * excess.error)
    added = belief * trials[-1 if is_left.all() else np.argmin(is_left)]
    return Bleed(own - added * exposure if added else own, shares[0] + added)


def _excess_belief(excess: Excess, explained: float = NOTABLE) -> float:
    """Tell how far to believe that a contact excess is more than what is `explained` without bleed."""
    return float(np.interp(excess.errors_above(explained), _EXCESS_IS_REAL, (0, 1)))


def _mean_shares(
    signal: np.ndarray, positive: np.ndarray, contacts: Contacts, ring: np.ndarray
) -> tuple[np.ndarray, float]:
    """Regress dim cells' signal on their positive neighbours', and give each ring's share and the first one's error.

    The shares cannot rise with distance, and are counted from that of the cells apart, which a hot spot also raises.
    """
    from scipy.optimize import nnls

    source, target, distance = contacts.pairs
    given = signal.take(source)
    brightest = np.zeros(len(signal))
    np.maximum.at(brightest, target, given)
    usable = (brightest > 0) & (np.abs(signal) < _DIM * brightest)
    touching = distance < TOUCHING
    if np.count_nonzero(touching & contacts.is_mixed) > _FEWEST_MIXED * np.count_nonzero(touching):
        usable[target[~contacts.is_mixed & (ring < len(_RINGS))]] = False  # they could be sisters
    else:
        usable &= ~positive
    cells = np.flatnonzero(usable)
    no_bleed = np.zeros(len(_RINGS)), np.inf
    if len(cells) < _FEWEST_TARGETS:
        return no_bleed

    # A row for the signal within each ring's outer edge, one for all of it, one for the intercept, and the cells' own.
    position = np.full(len(signal), len(cells), np.int32)
    position[cells] = np.arange(len(cells))
    n_rows = len(_RINGS) + 3
    sums = np.bincount(ring * (len(cells) + 1) + position.take(target), given, n_rows * (len(cells) + 1))
    table = np.asarray(sums, float).reshape(n_rows, -1)[:, :-1]
    for row in range(1, len(_RINGS) + 1):
        table[row] += table[row - 1]
    table[-2], table[-1] = 1, signal[cells]
    table /= brightest[cells]  # or the few brightest neighbours would decide

    # The controls are regressed out of the sums of products, which is cheaper than out of the cells.
    products = table @ table.T
    controls, rings = slice(-3, -1), slice(len(_RINGS))
    on_controls = np.linalg.pinv(products[controls, controls]) @ products[controls]
    products -= products[:, controls] @ on_controls
    ridge = 1e-9 * len(cells) * np.eye(len(_RINGS))  # an empty ring would leave it singular
    root = np.linalg.cholesky(products[rings, rings] + ridge)
    steps, _ = nnls(root.T, np.linalg.solve(root, products[rings, -1]))
    if not steps.any():
        return no_bleed

    fitted = steps @ table[rings] - on_controls[:, rings] @ steps @ table[controls]
    residuals = table[-1] - on_controls[:, -1] @ table[controls] - fitted
    relative_error = np.linalg.norm(fitted * residuals) / (fitted @ fitted)
    return np.cumsum(steps[::-1])[::-1], max(steps.sum() * relative_error, 1e-12)


def _kept_shares(signal: np.ndarray, cutoff: np.ndarray, contacts: Contacts, shares: np.ndarray) -> np.ndarray | float:
    """Tell how much of its signal each cell has kept, against an average cell, if crowded positive cells are dimmer.

    What a cell's neighbours gain, it may have lost. That would hide divisions where the tissue is dense.
    """

    def given_away(source: np.ndarray, distance: np.ndarray) -> np.ndarray:
        return np.bincount(source, np.append(shares, 0)[_RINGS.searchsorted(distance)], len(signal))

    positive = np.flatnonzero(signal > cutoff)
    given = given_away(contacts.pairs.source, contacts.pairs.distance)[positive]
    if len(positive) < _FEWEST_TARGETS or not np.ptp(given):
        return 1.0
    usual = given.mean()
    brightness = signal[positive] - cutoff[positive]
    brightness = np.minimum(brightness / brightness.mean(), _BRIGHTEST)
    loss = -np.mean((given - usual) * brightness) / given.var()
    error = brightness.std() / (given.std() * np.sqrt(len(positive)))
    loss = min(loss, 1) * np.interp(loss / error, _LOSS_IS_REAL, (0, 1))
    if loss <= 0:
        return 1.0
    candidates = signal > cutoff / np.exp(loss * (given.max() - usual))  # dimmer cells cannot become positive
    around = contacts.places.near(candidates, _RINGS[-1] * contacts.spacing)
    given = given_away(around.source, around.distance / np.float32(contacts.spacing))
    return np.where(candidates, np.exp(loss * (usual - given)), 1)


def _excess_of_trials(trials: np.ndarray, margin: np.ndarray, exposure: np.ndarray, rings: Rings) -> Excess:
    """Count the contact excess that is left when each of some rising shares of the cells' `exposure` is taken out."""

    def n_survived(cells: np.ndarray) -> np.ndarray:
        """Count the trials in which each cell stays positive."""
        own = margin.take(cells)
        return np.where(own > 0, trials.searchsorted(own / np.maximum(exposure.take(cells), 1e-100)), 0)

    def by_trial(survived: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return np.cumsum(np.bincount(survived, weights, len(trials) + 1)[::-1])[::-1][1:]

    counts = []
    for pairs, chance in zip(*rings, strict=True):
        as_source = n_survived(pairs.source)
        counts += [by_trial(np.minimum(as_source, n_survived(pairs.target)), None), by_trial(as_source, chance)]
    return Excess(*counts)
