"""Descriptions of the parameters that the tools share."""

from tissuedyn._data.docs import shared_docs

analysis_docs = shared_docs(
    marker="""\
marker
    A variable or a numeric column of ``obs``, untransformed. Several, such as genes, are summed.""",
    cutoff="""\
layer
    The layer that holds the marker, by default ``X``.
noise
    The value up to which the marker is background. ``"auto"`` takes the median plus five robust standard
    deviations over all cells, and refuses values that look transformed. Give a number for a score.
threshold
    Standard deviations of the signal between the noise level and the cutoff.""",
    groups="""\
groupby
    The column of ``obs`` with each patient's group. Cells without one are left out, and whole patients
    without one are counted.
groups
    The two groups, if the column has more or to set their order. Differences are the second less the first.
stratify
    A column of ``obs``, such as the trial arm, within whose values the analysis is run separately.""",
    level="level\n    The intervals' confidence level.",
    axes="x, y\n    The types on the two axes, by default the model's first two.",
)
