"""Descriptions of the parameters that the tools share."""

from tissuedyn._data.docs import shared_docs

analysis_docs = shared_docs(
    marker="""\
marker
    A variable or a numeric column of ``obs``, untransformed. Several, such as genes, are summed.""",
    cutoff="""\
layer
    The layer that holds the marker, by default ``X``.
use_raw
    Whether to read ``.raw``. By default it is read if ``X`` lacks the marker, or if `noise` is ``"auto"`` and
    ``X`` has flattened the marker's bright tail, as a logarithm does.
noise
    The value up to which the marker is background. ``"auto"`` measures it on the dimmest population of cells, or
    for transcript counts on the negative probes, and refuses values that look transformed. A number gives the
    papers' rule: one level for all images, with no bleed taken out.
threshold
    Standard deviations of the signal between the noise level and the cutoff.
per_image
    Whether images that differ in background or gain get their own levels; by default if `noise` is ``"auto"``.
bleed
    Whether to take out the marker that touching cells share; by default if `noise` is ``"auto"``.""",
    groups="""\
groupby
    The column of ``obs`` with each image's group. A patient may be in several, as before and on treatment, and is
    then compared with themselves. Cells without a group are left out, and whole patients without one are counted.
groups
    The groups to compare, and their order; by default all. There may be up to 12, of at least three patients each.
    A difference is the later less the earlier.""",
    stratify="""\
stratify
    A column of ``obs``, such as the trial arm, within whose values the analysis is run separately.""",
    cells="""\
patient_key
    The column of ``obs`` with the patients. By default it is a patient, donor, subject or mouse column that groups
    the images, and without one each image is a patient. With fewer than eight, tiles four radii wide stand in for
    them, and the result says so; from three up, an effect must hold across the patients too.
division_key
    The true-or-false column of ``obs`` that marks dividing cells.
mask_obs
    The cells to fit, as a true-or-false array, column, or Series by cell name. The others still count as
    neighbours.""",
    adjust="""\
adjust
    Numeric or categorical columns of ``obs`` to correct for, such as a cell's area or total counts, a batch or a
    stage. A number with over twenty values may act through a smooth curve.""",
    method="""\
method
    Forecast by the ``"ode"``, or by a ``"spatial"`` simulation of every image, which is far slower.""",
    level="level\n    The intervals' confidence level.",
    axes="x, y\n    The types on the two axes, by default the model's first two.",
)
