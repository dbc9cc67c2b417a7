"""Each image's own background and gain, as far as the data show that the images differ."""

from typing import NamedTuple

import numpy as np

from tissuedyn._core.base.grouping import group_rows
from tissuedyn._core.labels.background import MAD_TO_SD, Background, background
from tissuedyn._core.labels.cutoffs import faint

_FEWEST_CELLS = 20  # on which an image's background can be measured
_LEVEL_ERROR = 3  # the standard error of a skewed background's level, in background widths over the root of its cells
_STRAYS = 0.005  # the share of cells that a skewed background puts among the bright ones
_FEWEST_BRIGHT = 2
_ROUNDS = 5  # in which the images' brightness is told from the types'
_STANDS_OUT = (3, 5)  # standard errors over which an image comes to keep its own value
_SCATTER_ERROR = 4  # about two standard errors of a squared MAD, over the root of the images
_GAIN_SCATTER = 0.1  # the variance of log gains that is assumed in weighting the images
_CLEAR_TAIL = (1, 2)  # background widths above the noise level over which bright cells come to vouch for it
_SLACK = 1.4  # since a background can also widen, and its dimmest cells are few


class Levels(NamedTuple):
    """A value for each image, or for each cell."""

    center: np.ndarray  # of the background
    noise: np.ndarray
    gain: np.ndarray  # the signal's scale; about 1 on average

    @classmethod
    def shared(cls, center: float, noise: float, n_images: int = 1) -> "Levels":
        """Give all images one level."""
        return cls(np.full(n_images, center), np.full(n_images, noise), np.ones(n_images))

    def take(self, image: np.ndarray) -> "Levels":
        """Give each cell its image's levels; one that all images share takes no memory."""
        return Levels(*(np.broadcast_to(own[0], len(image)) if not np.ptp(own) else own.take(image) for own in self))


class CellValues(NamedTuple):
    """Each cell's value, which may be NaN, with its image and its type."""

    values: np.ndarray
    image: np.ndarray
    cell_type: np.ndarray  # -1 for none


def by_image(cells: CellValues, n_images: int, pooled: Background) -> Levels:
    """Measure each image's levels. Images that do not differ keep `pooled`."""
    values, image, _ = cells
    order, starts = group_rows(np.where(np.isnan(values), np.int32(-1), image), n_images)
    usable = np.diff(starts) >= _FEWEST_CELLS
    if usable.sum() < 2:
        return Levels.shared(pooled.center, pooled.noise, n_images)
    images = np.split(values[order], starts[1:-1])
    for own in images:
        own.sort()
    found = [background(own, pooled.step, pooled) if len(own) >= _FEWEST_CELLS else pooled for own in images]
    usual = Background(*np.median(np.array(found)[usable], axis=0))
    for i in np.flatnonzero(usable):
        if found[i].noise > usual.noise:
            found[i] = _without_signal(images[i], found[i], usual)
    center, noise, n_background = np.array([(own.center, own.noise, own.n_cells) for own in found]).T
    errors = _LEVEL_ERROR * usual.width / np.sqrt(n_background)
    weight = _own_weights(noise - usual.noise, errors, usable)
    shared = usual if weight.any() else pooled
    center = shared.center + weight * (center - shared.center)
    noise = shared.noise + weight * (noise - shared.noise)
    return Levels(center, noise, _gains(cells, np.diff(starts), noise, noise - center))


def _without_signal(ordered: np.ndarray, own: Background, usual: Background) -> Background:
    """Lower a background that may have taken in the image's many positive cells, as no cells are left far above it.

    A higher gain or background also lifts the dimmest cells, so the level may rise only as far as they have.
    """
    has_moved_off = own.low - usual.noise > own.center - own.low
    if has_moved_off or not own.width:
        return own
    gain = max(abs(own.low / usual.low), 1) if usual.low else 1
    most = own.low + _SLACK * gain * (usual.noise - usual.low)
    n_dark, n_up_to_bright = ordered.searchsorted([usual.noise, usual.bright], "right")
    if own.center > usual.bright and n_up_to_bright - n_dark < n_dark / 2:  # its dark cells lie apart, where others' do
        most = max(usual.noise, own.low)
    if own.noise <= most:
        return own
    tail = (ordered[int((1 - _STRAYS) * len(ordered))] - own.noise) / own.width
    noise = float(np.interp(tail, _CLEAR_TAIL, (most, own.noise)))
    return own._replace(
        center=own.low + (own.center - own.low) * (noise - own.low) / (own.noise - own.low), noise=noise
    )


def _brightness(cells: CellValues, noise: np.ndarray, width: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Count each image's clearly positive cells, and give their mean signal with the types' differences taken out."""
    bright = np.flatnonzero(cells.values > (noise + width).take(cells.image))
    image, cell_type = cells.image[bright], cells.cell_type[bright] + 1
    signal = cells.values[bright] - noise[image]
    signal -= faint(signal, width)
    image, cell_type, signal = (values[signal > 0] for values in (image, cell_type, signal))
    n_bright, n_of_type = np.bincount(image, minlength=len(noise)), np.bincount(cell_type)
    of_type = np.ones(len(n_of_type))
    for _ in range(_ROUNDS):
        of_image = np.bincount(image, signal / of_type[cell_type], len(noise)) / np.maximum(n_bright, 1)
        of_type = np.bincount(cell_type, signal / of_image[image], len(of_type)) / np.maximum(n_of_type, 1)
    return n_bright, of_image


def _gains(cells: CellValues, n_cells: np.ndarray, noise: np.ndarray, width: np.ndarray) -> np.ndarray:
    """Measure the gains by how bright each image's clearly positive cells are, never by how many it has.

    An image with few such cells gets the gain that the width of its background predicts.
    """
    n_bright, brightness = _brightness(cells, noise, width)
    n_signal = n_bright - _STRAYS * n_cells
    usable = n_signal >= _FEWEST_BRIGHT
    usual_width = np.median(width)
    log_width = np.log(np.where(width > 0, width / usual_width, 1)) if usual_width else np.zeros(len(width))
    if not usable.any():
        return np.exp(log_width)

    log_signal = np.log(np.where(usable, brightness, 1))
    errors = np.maximum(n_signal, _FEWEST_BRIGHT) ** -0.5  # of the log of an exponential's mean
    precision = usable / (errors**2 + _GAIN_SCATTER)
    # The slope is 1 where images differ in gain, and 0 where only their backgrounds do. It starts from 1.
    centered = log_width - np.average(log_width, weights=precision)
    slope = np.clip((precision @ (centered * log_signal) + 1) / (precision @ centered**2 + 1), 0, 1)
    residuals = log_signal - slope * log_width
    residuals -= np.average(residuals, weights=precision)
    return np.exp(slope * log_width + _own_weights(residuals, errors, usable) * residuals)


def _own_weights(differences: np.ndarray, errors: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Weigh each image's own difference against none: fully if it stands out, or if the images clearly scatter."""
    if usable.sum() < 2:
        return np.zeros(len(usable))
    errors = np.maximum(errors, 1e-100)  # a background of exact zeros has none
    stands_out = np.interp(np.abs(differences) / errors, _STANDS_OUT, (0, 1))
    scatter = (MAD_TO_SD * np.median(np.abs(differences[usable]))) ** 2
    by_chance = np.median(errors[usable]) ** 2 * (1 + _SCATTER_ERROR / np.sqrt(usable.sum()))
    variance = max(scatter - by_chance, 0)
    return usable * np.maximum(stands_out, variance / (variance + errors**2))
