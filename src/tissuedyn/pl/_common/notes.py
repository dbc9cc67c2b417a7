"""Alerts and remarks under the axes, and the sentences that several plots put there."""

from collections.abc import Iterable, Mapping, Sequence

from matplotlib.axes import Axes

from tissuedyn._model.caveats import resampling_caveats, sentences
from tissuedyn._model.wording import Caveat
from tissuedyn.pl._common import style, text
from tissuedyn.pl._common.collected import ACTIVE
from tissuedyn.pl._common.paragraphs import write_paragraphs
from tissuedyn.pl._common.source import Source

REVERSED_RATES = "A falling trend is no finding: it comes from holding patients out."

_MAX_HELD = 8  # types named in a remark, so that it stays a few lines long


def notes(ax: Axes, remarks: Iterable[str] = (), alerts: Iterable[str] = (), caveats: Sequence[Caveat] = ()) -> None:
    """Write alerts in red and remarks in grey under the axes, where a title that the user adds cannot replace them.

    A model's `caveats` join them: its alerts come first of all, and its remarks last.
    """
    model_remarks, model_alerts = sentences(caveats)
    alerts, remarks = [*model_alerts, *alerts], [*remarks, *model_remarks]
    collected = ACTIVE.get()
    if collected is not None and collected.takes_notes:
        collected.add_notes(ax, alerts, remarks)
    else:
        write_paragraphs(ax, alerts, remarks, {caveat.text: f"! {caveat.brief}." for caveat in caveats})


def held_remarks(densities: Mapping[str, float]) -> list[str]:
    """Say at which densities types are held, if any are."""
    if not densities:
        return []
    held = [f"{name} {text.number(density)}" for name, density in densities.items()]
    listed = ", ".join(held[:_MAX_HELD])
    if len(held) > _MAX_HELD:
        listed += f" and {len(held) - _MAX_HELD} more"
    return [f"Held fixed ({style.UNIT}): {listed}."]


def error_bar_remark(source: Source) -> str:
    """Say what error bars show."""
    return f"Bars: one standard error across {source.unit}."


def bootstrap_notes(source: Source) -> tuple[list[str], list[str]]:
    """Give the remarks and the alerts that go with a bootstrap's intervals; none without a bootstrap."""
    if source.resamples is None:
        return [], []
    params = source.resamples.params
    unit = "cells" if params["unit"] == "cells" else source.unit
    _, alerts = sentences(resampling_caveats(params["unit"]))
    failed = f", of which {params['n_failed']} failed" if params["n_failed"] else ""
    return [f"{100 * params['level']:g}% intervals from {params['n_resamples']:,} resamples of {unit}{failed}."], alerts
