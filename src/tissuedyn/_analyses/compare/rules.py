"""Test whether the groups' rules differ, and say in what."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tissuedyn._analyses.tables import Tables, by_pair
from tissuedyn._core.base.grouping import at_most
from tissuedyn._core.base.layout import RateKey
from tissuedyn._core.base.parallel import serial_blas, threaded
from tissuedyn._core.fit.all_rates import Fit
from tissuedyn._core.inference.comparison import Outcome, compare_rules, pvalues_of_each
from tissuedyn._core.inference.pulls import Rule
from tissuedyn._core.inference.strata import Stratum
from tissuedyn._core.model.verdict import ALPHA, hochberg, qvalues
from tissuedyn._data.results.fit_tables import coefficient_tables

if TYPE_CHECKING:
    from tissuedyn._analyses.compare.result import Comparison

_MAX_CELLS = 2_000  # of a rate, over which the groups' effects are averaged


def rule_tables(
    asked: "Comparison", stratum: Stratum, pooled: Fit, fits: list[Fit], rng: np.random.Generator
) -> tuple[dict[str, float], Tables]:
    """Give the figures of the test of all groups, and the tables of each pair."""
    keys = [key for key, estimate in pooled.estimates.items() if estimate.penalty < np.inf]
    if not keys:
        raise ValueError("No type has divisions enough to fit a rule to. Check the labels, or model other types.")
    weights = _weights(pooled, keys, asked.target)
    pairs = list(stratum.pairs())
    with serial_blas():
        found = threaded(lambda key: Rule.of(pooled, key, stratum), keys, asked.n_jobs)
        rules = dict(zip(keys, found, strict=True))
        overall = compare_rules(found, weights, stratum.relabeled(asked.n_permutations, rng))
        outcomes = [overall]
        if len(pairs) > 1:
            outcomes = [compare_rules(found, weights, pair.relabeled(asked.n_permutations, rng)) for pair in pairs]
        pulls = [own for rule in found for own in (rule.level, rule.slopes)]
        n_tests = len(pairs) * sum(len(rule.neighbors) for rule in found)
        pvalues = [pvalues_of_each(pulls, pair, n_tests, rng) for pair in pairs]

    names, is_level, estimates = _effects(pooled, rules, fits)
    parts = []
    for pair, outcome, own in zip(pairs, outcomes, pvalues, strict=True):
        first, second = pair.labels
        effects = names.assign(**_side_by_side(estimates[first], estimates[second]), pvalue=own)
        effects["pvalue"] = effects["pvalue"].where(effects["difference"].notna())
        parts.append(
            {
                "contrasts": pd.DataFrame([_figures(outcome)]),
                "interactions": effects[~is_level],
                "levels": effects[is_level].drop(columns="neighbor"),
                "coefficients": _coefficients(fits[first], fits[second], rules, outcome),
            }
        )
    tables = by_pair(pairs, asked.design.names, parts)

    # No part is surer to differ than the whole.
    contrasts = tables["contrasts"]
    contrasts["pvalue_adjusted"] = np.maximum(hochberg(contrasts["pvalue"].to_numpy()), overall.pvalue)
    for name in ("interactions", "levels"):
        table = tables[name]
        of_pair = contrasts["pvalue_adjusted"].to_numpy().repeat(len(table) // len(pairs))
        table["qvalue"] = np.maximum(qvalues(table["pvalue"].to_numpy()), of_pair)
        table["significant"] = table["qvalue"] < ALPHA
    return _figures(overall), tables | {"null": pd.DataFrame({"statistic": overall.statistics[1:]})}


def _weights(pooled: Fit, keys: list[RateKey], target: str) -> np.ndarray:
    """Give the rates of the target's type as much weight as all others together."""
    layout = pooled.layout
    is_own = np.isin([population for _, population in keys], layout.populations_named(layout.type_name(target)))
    return 1 / np.where(is_own, is_own.sum(), (~is_own).sum())


def _figures(outcome: Outcome) -> dict[str, float]:
    return {"statistic": outcome.statistics[0], "pvalue": outcome.pvalue, "smallest_pvalue": outcome.smallest_pvalue}


def _side_by_side(first: np.ndarray, second: np.ndarray) -> dict[str, np.ndarray]:
    return {"first": first, "second": second, "difference": second - first}


def _effects(pooled: Fit, rules: dict[RateKey, Rule], fits: list[Fit]) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Name the rules' levels and slopes, tell which are levels, and give each group's over the same cells."""
    from scipy.special import expit

    layout = pooled.layout
    names, estimates = [], []
    for (kind, population), rule in rules.items():
        design = pooled.regressions[kind, population].design
        counts = design.basis.counts(at_most(design.inputs.T, _MAX_CELLS))
        coefficients = np.array([fit.coefficients((kind, population)) for fit in fits])
        logits = design.basis.logits(design.basis.inputs(counts), coefficients, np.arange(len(fits))[None])
        slopes = coefficients @ design.basis.mean_slopes(counts, np.full(len(counts), 1 / len(counts)))
        slopes[[fit.estimates[kind, population].penalty == np.inf for fit in fits]] = np.nan  # too few events to tell
        estimates.append(np.column_stack((expit(logits).mean(axis=0), slopes[:, rule.neighbors])))
        neighbors = [None, *(layout.inputs(kind)[i] for i in rule.neighbors)]
        names += [(kind, layout.populations[population], neighbor) for neighbor in neighbors]
    table = pd.DataFrame(names, columns=["rate", "cell_type", "neighbor"])
    return table, table["neighbor"].isna().to_numpy(), np.hstack(estimates)


def _coefficients(first: Fit, second: Fit, rules: dict[RateKey, Rule], outcome: Outcome) -> pd.DataFrame:
    """Set two fits' coefficients side by side. One that was not fitted has a p-value of one."""
    table, other = (pd.concat(coefficient_tables(fit), names=["rate"]).reset_index(level=0) for fit in (first, second))
    is_tested = [
        np.isin(range(regression.design.basis.n_terms), rules[key].terms if key in rules else [])
        for key, regression in first.regressions.items()
    ]
    pvalues = np.ones((2, len(table)))
    pvalues[:, np.concatenate(is_tested)] = outcome.coefficient_pvalues
    estimates = _side_by_side(table.pop("estimate").to_numpy(), other["estimate"].to_numpy())
    return table.assign(**estimates, pvalue=pvalues[0], pvalue_adjusted=pvalues[1])
