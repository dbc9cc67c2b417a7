"""Descriptions of the parameters that the simulations share."""

from tissuedyn._data.docs import SHARED, shared_docs

_START = f"""\
{SHARED["fitted_or_model"]}
n_steps
    Steps to run. One step is the time that the division marker stays on, a few hours.
model
    A model to run on the data's images in place of their fit.
initial
    Starts by types in cells per neighbourhood, or a mapping by type, in place of the images.
images
    The images to start from, by default all.
interventions
    :class:`Intervention` objects."""

_SPACE = """\
size
    With `initial`, the tissue in which cells are placed at random: its side in um (by default 1,000), its
    width and height, or a shapely polygon.
n_replicates
    Independent runs from each start.
motility
    The standard deviation of a cell's random step along each axis, in um: one for all modelled types, or a
    mapping by type.
border
    With ``"conserve"``, a cell that would leave the tissue stays. With ``"absorb"``, as in the paper, it is
    lost, which acts as an extra death rate."""

simulation_docs = shared_docs(start=_START, space=_SPACE)
