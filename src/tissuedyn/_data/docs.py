"""Descriptions of the parameters that many public functions share."""

import re
from collections.abc import Callable
from textwrap import indent
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

SHARED = {
    "data": "data\n    An AnnData or a SpatialData.",
    "fitted": "data\n    An AnnData or a SpatialData on which :func:`tissuedyn.tl.fit` has run.",
    "fitted_or_model": "data\n    Fitted data, or a :class:`~tissuedyn.Model`.",
    "counted": "data\n    An AnnData or a SpatialData on which :func:`tissuedyn.tl.neighborhoods` has run.",
    "labels": "key\n    Labels or states that were called, or a true-or-false column of your own in ``obs``.\n"
    "cell_type\n    The one type to look at; for states, the type that was split.\n"
    "neighborhood_key\n    The neighbourhoods, which know the images.",
    "key": "key\n    The fit.",
    "hold": "hold\n    Types to keep at constant densities, in cells per neighbourhood. Covariates are always held,\n"
    "    by default at their median.",
    "table_key": "table_key\n    The table of a SpatialData, by default its only one.",
    "rng": "rng\n    A seed or a random generator.",
    "n_jobs": "n_jobs\n    Threads, by default every core that the process may use. It never changes the result.",
    "progress": "progress\n    Whether to show a progress bar once the work has taken two seconds.",
    "copy": "copy\n    Whether to return a changed copy and leave `data` as it is.",
    "ax": "ax\n    The axes to draw on, by default those of a new figure.",
}


def shared_docs(**own: str) -> Callable[[Function], Function]:
    """Replace each docstring line of the form ``{name}`` by that parameter's description."""
    texts = SHARED | own

    def fill(function: Function) -> Function:
        function.__doc__ = re.sub(
            r"^( *)\{(\w+)\}$", lambda match: indent(texts[match[2]], match[1]), function.__doc__ or "", flags=re.M
        )
        return function

    return fill
