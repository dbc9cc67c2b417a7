"""Call a marker from its values alone: what ``tl.call_divisions`` and ``tl.call_states`` share."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from anndata import AnnData

from tissuedyn._core.labels.background import background, step_of
from tissuedyn._core.labels.levels import Levels
from tissuedyn._data import checks
from tissuedyn._data.read import columns, markers, transcripts
from tissuedyn._data.results.calls import Call, Called


def new_call(
    adata: AnnData,
    marker: str | Sequence[str],
    cluster_key: str | None,
    *,
    layer: str | None,
    use_raw: bool | None,
    noise: float | str,
    threshold: float,
    per_image: bool | None,
    bleed: bool | None,
) -> Called:
    """Check the options of a call, read its marker, and score it at one level for all images."""
    names = markers.names_of(marker)
    estimated = isinstance(noise, str) and noise == "auto"
    level = 0.0 if estimated else checks.number(noise, "noise, unless 'auto',", low=-np.inf)
    for name, option in (("per_image", per_image), ("bleed", bleed)):
        checks.require_option(option, (None, True, False), name)
    layer = markers.choose_layer(adata, names, layer, use_raw, noise_given=not estimated)
    call = Call(
        names,
        level,
        checks.number(threshold, "threshold"),
        cluster_key,
        layer,
        estimated,
        per_image=estimated if per_image is None else bool(per_image),
        bleed=estimated if bleed is None else bool(bleed),
    )
    types = columns.few_labels(adata, cluster_key, "cell types")
    values = columns.marker(adata, names, layer)
    ordered = markers.ordered_values(values, names)
    if not estimated:
        return call.at_one_level(values, types)

    step = step_of(ordered)
    counted = transcripts.levels(adata, names, layer, ordered, step)
    if counted is not None:
        call = call._replace(noise=float(np.median(counted.noise)))
        return replace(Called.scored(call, values, types, counted), count_levels=counted)
    found = background(ordered, step)
    markers.check_background(adata, names, layer, ordered, found)
    return Called.scored(
        call._replace(noise=float(found.noise)), values, types, Levels.shared(found.center, found.noise)
    )
