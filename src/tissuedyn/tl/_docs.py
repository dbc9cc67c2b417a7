"""Descriptions of the parameters that the analyses share."""

from tissuedyn._data.docs import shared_docs

analysis_docs = shared_docs(
    groups="""\
groupby
    The column of ``obs`` with each patient's group. Patients without one are left out and counted.
groups
    The two groups, if the column has more or to set their order. Differences are the second less the first.
stratify
    A column of ``obs``, such as the trial arm, within whose values the analysis is run separately.""",
    level="level\n    The intervals' confidence level.",
    axes="x, y\n    The types on the two axes, by default the model's first two.",
)
