"""Descriptions of the parameters that several plots share."""

from tissuedyn._data.docs import shared_docs

plot_docs = shared_docs(
    axes="ax\n    As many axes as there are panels, by default those of a new figure.",
    analysed="data\n    An AnnData or a SpatialData on which the tool of the same name has run.",
    populations="cell_types\n    The types or states to show, by default all.",
    hours="hours_per_step\n    How long the division marker stays on. If given, time is in days, else in steps.",
    palette="palette\n"
    "    Your own colours: a mapping from label to colour, a list in the order of the categories, or the name of\n"
    "    a matplotlib colormap. By default they are scanpy's in ``uns``, or else colour-blind safe.",
    cell_colors="color\n"
    '    ``"cell_type"``, ``"state"``, any column of ``obs``, or a marker in ``var_names``. Numbers, such as\n'
    '    ``"osdr_growth"``, get one colour bar that leaves out the extreme 1% at either end, and is centred on\n'
    "    zero if they have both signs. Missing values are grey.",
    plane="x, y\n    The types on the axes, by default the first two that are not held.\n"
    "hold\n    Cells per neighbourhood at which to hold other types or covariates. By default they are held at their\n"
    "    median, or at zero in a model without data.",
)
