"""A model as a notebook shows it."""

from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from tissuedyn._model.caveats import caveats_of

if TYPE_CHECKING:
    from tissuedyn._model.model import Model


def as_html(model: "Model") -> str:
    """Write a model's types with their death and tests, and under them what it rests on."""
    layout, evidence = model._dynamics.layout, model._evidence
    table = model.death.to_frame()
    if evidence is not None:
        verdicts = [evidence.verdicts["division", i] for i in range(layout.n_modelled)]
        table.insert(0, "shows_effect", [not verdict.doubt for verdict in verdicts])
        table.insert(0, "pvalue_adjusted", [verdict.pvalue_adjusted for verdict in verdicts])
        headings = ["Death" if name.startswith("death") else "Whatever death is" for name in table.columns]
        table.columns = pd.MultiIndex.from_arrays([headings, table.columns])
    table = table[[layout.type_name(name) in model.cell_types for name in table.index]]

    heading = "written down" if model.radius is None else f"fitted to neighbourhoods of radius {model.radius:g} µm"
    parts = [f"<p><b>Model</b>, {heading}</p>", table.to_html(float_format="{:.3g}".format, na_rep="", border=0)]
    if model.held:
        held = ", ".join(f"{name} {density:.3g}" for name, density in model.held.items())
        parts.append(f"<p>Held fixed (cells per neighbourhood): {escape(held)}.</p>")
    for caveat in caveats_of(model):
        parts.append(f"<p><b>{escape(caveat.text)}</b></p>" if caveat.is_alert else f"<p>{escape(caveat.text)}</p>")
    # These classes keep a notebook from reading a label such as $x$ as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
