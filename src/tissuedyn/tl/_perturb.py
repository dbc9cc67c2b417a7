"""Ask what a treatment would do."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

from tissuedyn._analyses import perturb as analysis
from tissuedyn._analyses.interventions import Intervention, as_changes
from tissuedyn._core.inference.forecasts import forecast_names
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store.lineage import seeded
from tissuedyn._model.model import Model, model_of
from tissuedyn.tl._docs import analysis_docs

Action = Callable[[Model], Model] | Intervention

_MAX_CHANGES = 2_000  # the full ranking of 44 types


@analysis_docs
def perturb(
    data: Data,
    changes: Mapping[str, Action | Sequence[Action]] | None = None,
    *,
    target: str,
    n_steps: int = 1000,
    method: Literal["ode", "spatial"] = "ode",
    key: str = "osdr",
    table_key: str | None = None,
    rng: checks.Seed = 0,
    n_jobs: int | None = None,
    progress: bool = True,
    copy: bool = False,
) -> "Data | None":
    """Forecast a target with and without each change, and estimate the difference.

    Treated and control start from the same images. The interval is the envelope of their difference over the fit's
    plausible models, in each of which both have the same coefficients and the same death.

    Parameters
    ----------
    {fitted}
    changes
        By name: a function from :class:`~tissuedyn.Model` to ``Model``, which acts from the start, a
        :class:`~tissuedyn.sim.Intervention`, or a list of these. By default they are the block of each type, state or
        covariate on each type, and the depletion at the start of each type but the target's.
    target
        The type or state whose forecast is compared.
    n_steps
        The length of the forecast.
    {method}
    {key}
    {table_key}
    {rng}
    {n_jobs}
    {progress}
    {copy}

    Returns
    -------
    Writes ``uns[key]["perturb"]`` with ``params`` and tables that start with the ``change``:

    ``effects``
        The ``effect``, treated minus control in the images' mean ``log2(1 + target)`` at the last step, with a 95%
        interval ``lower`` to ``upper``. ``share_in_data`` is the share of the images whose two forecasts stay in the
        data. An effect is ``supported`` if that is at least half and the fit's forecasts are findings. The default
        changes are ranked by the size of their effect, and your own keep their order.
    ``forecast``, ``branches``
        The target by ``arm`` (``"control"`` or ``"treated"``) and ``time``, as in :func:`compare`.
    ``interventions``
        The ``start`` and ``stop`` of each action.

    :func:`tissuedyn.get.perturb` reads the result.

    Examples
    --------
    >>> changes = {
    ...     "antibody": lambda model: model.block("Macrophage", on="Fibroblast"),
    ...     "depletion": td.sim.Intervention("Macrophage", remove=0.9, at=100),
    ... }
    >>> td.tl.perturb(adata, changes, target="Fibroblast", n_steps=400)
    >>> (td.get.perturb(adata)["effect"] < 0).tolist()
    [True, True]
    """
    data, adata = writable(data, table_key, copy=copy)
    checks.require_option(method, ("ode", "spatial"), "method")
    n_steps = checks.whole_number(n_steps, "n_steps")
    generator, seed = seeded(rng)
    stored = StoredFit.read(adata, key)
    (target,) = checks.known_names([target], forecast_names(stored.dynamics), "modelled types and states")
    if changes is not None and not isinstance(changes, Mapping):
        raise TypeError(f"changes must map names to changes, as in {{'drug': ...}}, not be a {type(changes).__name__}.")
    if changes is not None and not changes:
        raise ValueError("changes is empty. Name at least one, or leave it out to rank every block and depletion.")
    if changes:
        treatments = {checks.as_text(name): _read(name, own, stored.dynamics, n_steps) for name, own in changes.items()}
        if len(treatments) < len(changes):
            raise ValueError(f"Some names in changes read the same: {checks.listing(changes)}. Make them distinct.")
    else:
        treatments = analysis.single_changes(model_of(stored), target)
    checks.within_limit(len(treatments), _MAX_CHANGES, "changes", "Name the ones that matter, or fit fewer types.")

    params: dict[str, Any] = {"target": target, "n_steps": n_steps, "method": method}
    label = "Perturbing" if progress else None
    tables = analysis.perturb(stored, treatments, **params, rng=generator, n_jobs=n_jobs, progress=label)
    if not changes:
        by_size = tables["effects"].sort_values("effect", key=abs, ascending=False, kind="stable")
        tables["effects"] = by_size.reset_index(drop=True)
    stored.store("perturb", {"params": params, **tables}, params | {"changes": list(treatments)}, seed=seed)
    return data if copy else None


def _read(name: str, change: Any, model: Dynamics, n_steps: int) -> analysis.Treatment:
    """Sort the actions of one change into edits and interventions."""
    actions = list(change) if isinstance(change, Iterable) else [change]
    interventions = [action for action in actions if isinstance(action, Intervention)]
    edits = [action for action in actions if callable(action)]
    if len(edits) + len(interventions) < len(actions):
        raise TypeError(
            f"The change {name!r} is {change!r}. Give a function such as lambda model: model.block('A', on='B'), a "
            "sim.Intervention, or a list of these."
        )
    return analysis.Treatment(edits, as_changes(interventions, model, n_steps))
