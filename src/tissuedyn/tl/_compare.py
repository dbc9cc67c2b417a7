"""Compare the dynamics of groups of patients."""

from collections.abc import Sequence
from typing import Literal

from tissuedyn._analyses.compare.result import Comparison
from tissuedyn._core.inference.forecasts import forecast_names, spaced_times
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results import fits
from tissuedyn._data.results.groups import Design
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store.lineage import seeded
from tissuedyn._data.store.update import Update
from tissuedyn.tl._docs import analysis_docs


@analysis_docs
def compare(
    data: Data,
    groupby: str,
    *,
    target: str,
    groups: Sequence[str] | None = None,
    stratify: str | None = None,
    n_steps: int = 1000,
    method: Literal["ode", "spatial"] = "ode",
    n_permutations: int = 999,
    n_resamples: int = 100,
    key: str = "osdr",
    table_key: str | None = None,
    rng: checks.Seed = 0,
    n_jobs: int | None = None,
    progress: bool = True,
    copy: bool = False,
) -> "Data | None":
    """Test whether groups of patients follow the same rules, and estimate how their forecasts differ.

    The test is of the rules themselves: how often each type divides, and how that depends on each neighbour. It needs
    no assumption about death. Half of its weight is on the target's type, and a death marker's and the states' rules
    are tested too. Its p-value comes from permuting patients between the groups, or a paired patient's own groups.

    Each group's model has the form of the fit under `key`, and its own death rates. All start from the images of all
    groups. Rules can differ while a forecast does not: that is what the interval of the ``difference`` tells.

    The papers instead compare forecasts over resampled fits. That statistic measures how precise the two
    fits are, not whether the groups differ, and often separates random halves of one cohort.

    Parameters
    ----------
    {fitted}
    {groups}
    {stratify}
    target
        The type or state whose forecast is compared.
    n_steps
        The length of the forecast.
    {method}
    n_permutations
        Permutations of the patients. If there are no more than this, each is made once.
    n_resamples
        Resamples of each group's patients, for the intervals and the papers' statistic.
    {key}
    {table_key}
    {rng}
    {n_jobs}
    {progress}
    {copy}

    Returns
    -------
    Writes each group's fit under a key of its own, and ``uns[key]["compare"]`` with ``params``, ``pvalue`` (a
    number, or with `stratify` one per stratum) and tables that start with the ``stratum``. A table about two groups
    has rows for each ``first_group`` and ``second_group``.

    ``summary``
        The numbers of patients, the ``statistic`` and ``pvalue`` of all groups together, the ``smallest_pvalue`` that
        their design allows, and ``n_failed`` refits. With two groups it has their ``difference``, its interval and the
        papers' statistics too.
    ``contrasts``
        For two groups: the ``difference`` in the mean ``log2(1 + target)`` at the last step, with a 95% interval
        ``lower`` to ``upper`` for sampling error and death; the ``pvalue`` of their rules, and ``pvalue_adjusted`` for
        all pairs; and the papers' ``resampled_fits_auc`` (the chance that the second group's forecast is the higher)
        and ``resampled_fits_mannwhitney``.
    ``interactions``
        For two groups, by ``rate``, ``cell_type`` and ``neighbor``: the ``first`` and ``second`` effect in log-odds
        per doubling, averaged over the same cells, and their ``difference``, ``pvalue``, ``qvalue`` and whether it is
        ``significant``. A pair that one group has nothing to say about has no p-value.
    ``levels``
        The same for each rate's mean over those cells.
    ``coefficients``
        The same by ``term``, with a ``pvalue`` and ``pvalue_adjusted`` for all coefficients together.
    ``null``
        The ``statistic`` in each permutation.
    ``models``
        Each ``group``'s ``n_patients`` and ``key``.
    ``forecast``
        By ``group``, ``time`` and ``cell_type`` (or state): the images' mean density, averaged on the log scale,
        as ``estimate`` with a 95% band ``lower`` to ``upper``. ``share_in_data`` is the share of the images whose
        forecast has not yet left that group's data.
    ``branches``
        The same mean for each ``image_set`` of ``n_images`` that end together, and the ``branch`` that it takes. Two
        groups have the same sets. Unless the images end apart, there is one.
    ``resampled``, ``roc``
        Each resampled fit's mean ``log2(1 + target)`` by ``group`` as ``value``, and the ``fpr`` and ``tpr`` of
        telling the second group by a higher one.

    :func:`tissuedyn.get.compare` reads the result.

    Examples
    --------
    >>> td.tl.fit(adata, ["Tumor", "Macrophage"], patient_key="patient")
    >>> td.tl.compare(adata, "response", target="Tumor", n_permutations=49, n_resamples=20)
    >>> td.get.compare(adata, table="models")["key"].tolist()
    ['osdr_response_Non-responder', 'osdr_response_Responder']
    """
    data, adata = writable(data, table_key, copy=copy)
    checks.require_option(method, ("ode", "spatial"), "method")
    n_permutations = checks.whole_number(n_permutations, "n_permutations", high=checks.MAX_REFITS)
    n_resamples = checks.whole_number(n_resamples, "n_resamples", low=2, high=checks.MAX_REFITS)
    times = spaced_times(checks.whole_number(n_steps, "n_steps"))
    generator, seed = seeded(rng)
    stored = StoredFit.read(adata, key)
    (target,) = checks.known_names([target], forecast_names(stored.dynamics), "modelled types and states")
    design = Design.read(stored, groupby, groups, stratify)
    fits.check_group_keys(adata, key, design.fit_keys(key))

    label = "Resampling" if progress else None
    comparison = Comparison(stored, design, target, times, method, n_permutations, n_resamples, n_jobs, label)
    tables, group_fits = comparison.run(generator)

    update = Update(adata)
    origin = fits.Origin("tl.compare", seed, design.inputs, {key: stored.lineage})
    lineages = {
        own_key: fits.stage(update, own_key, stored.neighborhoods, *own, stored.params, origin)
        for own_key, own in zip(design.fit_keys(key), group_fits, strict=True)
    }
    params = design.params | {"target": target, "n_steps": n_steps, "method": method}
    result = {"params": params, "pvalue": design.per_stratum(tables["summary"]["pvalue"]), **tables}
    settings = params | {"n_permutations": n_permutations, "n_resamples": n_resamples}
    stored.store("compare", result, settings, seed=seed, inputs=design.inputs, parents=lineages, update=update)
    return data if copy else None
