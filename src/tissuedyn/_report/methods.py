"""The methods, written from the settings that the stored results record."""

import platform
from importlib.metadata import version
from typing import Any

from tissuedyn._core.base.version import __version__
from tissuedyn._core.model.death import ASSUMED, GIVEN, MARKER, TIME_COURSE
from tissuedyn._data.checks import counted
from tissuedyn._data.read import columns
from tissuedyn._data.results.calls import Call
from tissuedyn._data.results.labels import kept_call
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store.format import holds, plain
from tissuedyn._data.store.lineage import Lineage
from tissuedyn._report import choice
from tissuedyn._report.analysis import Analysis
from tissuedyn._report.blocks import Section, Text
from tissuedyn._report.wording import cells_of, joined, percent
from tissuedyn.pl._common.text import number

_LIBRARIES = ("anndata", "numpy", "scipy", "numba", "matplotlib")
_OSDR = "Somer, Mannor and Alon. Temporal tissue dynamics from a spatial snapshot. doi 10.1101/2024.04.22.590503."
_OSDR_2 = (
    "Ben Shalom, Somer, Miyara, Mayo, Mannor and Alon. OSDR2.0 infers microenvironment-driven cell-state transitions "
    "and population dynamics from a single spatial biopsy. doi 10.1101/2025.09.02.673328."
)
_TISSUES = {
    "hull": "the tissue's convex hull",
    "pieces": "the convex hull of each piece of tissue",
    "box": "the image's bounding box",
    "polygons": "the given outline",
}
_EDGES = {
    "rescale": "Counts near the edge of {} were rescaled to a whole disc.",
    "exclude": "Cells whose disc left {} were not fitted.",
    "none": "Counts were not corrected at the edge of {}.",
}
_CORRECTIONS = {
    "outside": "and acted only beyond the observed ones",
    "boundary": "by stopping growth at the 95% quantile of a type's counts",
    "global": "and was sized by the largest growth, as in the figures of [1]",
}
_DEATHS = {
    ASSUMED: "taken to equal mean division, within a range that widens with the images' distance from rest",
    GIVEN: "given",
    MARKER: "fitted to the labels in {death_key}, with marker durations in a ratio of {death_per_step:g}",
    TIME_COURSE: "measured from the change in density over {time_key}, of which a step took {time_per_step:.3g}",
}


def methods(analysis: Analysis, n_steps: int) -> Section:
    """Write a paragraph for a paper, with the versions and the citations."""
    fit = analysis.fit
    has_states = bool(fit.layout.state_names)
    about_the_cells = [
        f"Tissue dynamics were inferred from division by OSDR [1]{', with cell states [2],' if has_states else ''} "
        f"in tissuedyn {__version__}.",
        *_labels(fit),
        *_neighborhoods(fit),
    ]
    if analysis.interactions.entry["pairs"]["pvalue"].count():
        about_the_cells.append(_interactions(analysis))
    sentences = [*_rates(analysis), *_death(fit)]
    if fit.evidence.has_effect.any():
        sentences.append(f"Each image's composition was followed by the model's equation for {n_steps:,} steps.")
    if analysis.group_key is not None:
        sentences.append(_groups(StoredFit.read(analysis.adata, analysis.group_key)))
    software = joined([f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in _LIBRARIES)])
    fitted_by = "" if fit.lineage.version == __version__ else f" The fit was made by tissuedyn {fit.lineage.version}."
    citations = [_OSDR, _OSDR_2] if has_states else [_OSDR]
    blocks = [
        " ".join(about_the_cells),
        " ".join(sentences),
        f"The software ran on {software}.{fitted_by} The workbook lists every setting and seed.",
        *(f"[{i}] {citation}" for i, citation in enumerate(citations, start=1)),
    ]
    return Section("methods", "Methods", [Text(text) for text in blocks])


def _labels(fit: StoredFit) -> list[str]:
    key = fit.params.division_key
    if not holds(fit.adata, key, "call_divisions"):
        return [f"Dividing cells were taken from the column {key}."]
    used = Call(**plain(fit.adata.uns[key]["params"]))
    called = kept_call(fit.adata, key)  # None in format 1
    noise = number(used.noise)
    if called is not None and called.count_levels is not None:
        noise = "each cell's own, from its depth and the negative probes"
    elif used.estimated:
        noise += ", estimated from the data"
    layer = f" in {used.layer}" if used.layer else ""
    sentences = [
        f"A cell counted as dividing if its {' + '.join(used.marker)}{layer} exceeded the noise level ({noise}) by "
        f"{used.threshold:g} standard deviations of its type's values above that level."
    ]
    if used.per_image:
        sentences.append(
            "Where images differed, each had its own noise level, and its own gain that scaled the standard deviation."
        )
    if called is not None and called.placed is not None and called.placed.bleed > 0:
        share = percent(called.placed.bleed)
        sentences.append(f"Beforehand, {share} of a brighter touching cell's signal was taken out as bleed.")
    if called is not None and (n_edited := int((columns.flags(fit.adata, key, key)[0] != called.positive).sum())):
        sentences.append(f"The labels of {counted(n_edited, 'cell')} were edited afterwards.")
    return sentences


def _neighborhoods(fit: StoredFit) -> list[str]:
    counted_with = fit.neighborhoods
    used = counted_with.params
    units = fit.adata.uns[counted_with.key]["images"]["um_per_unit"]
    unit = f"{units.min():g}" if units.nunique() == 1 else f"{units.min():g} to {units.max():g}"
    types = f"each type in the column {used.cluster_key}" if used.cluster_key else "all types together"
    states = f", and of each state in the column {used.state_key}," if used.state_key else ""
    return [
        f"A cell's neighbourhood was the number of cells of {types}{states} within {used.radius:g} µm in its image, "
        f"with {unit} µm per unit of the coordinates.",
        _EDGES[used.edge].format(_TISSUES[used.tissue]),
    ]


def _interactions(analysis: Analysis) -> str:
    used = analysis.interactions.params
    unit = "tile" if used["tiles"] else "patient"
    radii = f", at the best of {joined(f'{radius:g}' for radius in used['radii'])} µm" if len(used["radii"]) > 1 else ""
    return (
        "Each type's division was regressed on log2(1 + count) of every type, by logistic regression with an intercept "
        f"for each image{_adjusted(used)}{radii}. Errors came from leaving out one {unit} "
        "at a time, and p-values were adjusted by the method of Benjamini and Hochberg."
    )


def _adjusted(used: dict[str, Any]) -> str:
    return f", adjusted for {joined(used['adjust'])}" if used.get("adjust") else ""


def _rates(analysis: Analysis) -> list[str]:
    fit, model = analysis.fit, analysis.model
    used = fit.params
    inputs = "log2(1 + count)" if used.transform == "log" else "the counts"
    penalty = "chosen on held-out data" if used.penalty == "auto" else f"of {used.penalty:g}"
    intercepts = "random intercepts for patients and images" if used.random_intercepts else "all images pooled"
    patients = f"by the column {used.patient_key}" if used.patient_key else "each image was taken as a patient"
    sentences = [
        f"The division of {cells_of(model.cell_types)} was modelled by logistic regression on a polynomial of degree "
        f"{used.degree} in {inputs}, with a ridge penalty {penalty} and {intercepts}{_adjusted(used._asdict())}.",
        f"The fit had {counted(int(fit.mask.sum()), 'cell')} from {counted(len(fit.images), 'image')} and "
        f"{counted(analysis.n_patients, 'patient')} ({patients}).",
    ]
    if model.held:
        sentences.append(f"The counts of {cells_of(list(model.held))} were covariates, held at their median.")
    if set(model.cell_types) <= set(analysis.interactions.with_role("model")):
        sentences.append("The interactions in the same data had suggested these types.")
    elif analysis.chose_types:
        sentences.append(f"The fit started from the types with the most divisions, up to {choice.MOST_TYPES}.")
    sentences.append(
        "A type counted as showing an effect if it had ten divisions per term and at least 50, a p-value below 0.05 "
        f"across {fit.evidence.unit} after Hochberg's correction, and a held-out gain above its standard error."
    )
    return sentences


def _death(fit: StoredFit) -> list[str]:
    death, populations = fit.dynamics.death, fit.layout.modelled_populations
    timing = fit.evidence.death.timing
    used = fit.params._asdict() | {"time_per_step": timing and timing.time_per_step}
    sentences = []
    for source in dict.fromkeys(death.sources):
        own = [
            f"{name} {percent(mean)}"
            for name, mean, kind in zip(populations, death.means, death.sources, strict=True)
            if kind == source
        ]
        sentences.append(f"Death per step ({joined(own)}) was {_DEATHS[source].format(**used)}.")
    if fit.params.max_density is not None:
        sentences.append(f"A correction kept densities finite, {_CORRECTIONS[fit.params.max_density]}.")
    return sentences


def _groups(fit: StoredFit) -> str:
    used = plain(fit.analysis("compare")["params"])
    record = fit.entry.get("analysis_lineage", {}).get("compare")
    if record is None:
        return f"The groups in {used['groupby']} were compared by an earlier release, by permuting patients."
    lineage = Lineage.from_entry(record)
    return (
        f"The groups in the column {used['groupby']} were compared in a model of "
        f"{cells_of(fit.dynamics.cell_types)}, by up to {lineage.settings['n_permutations']:,} permutations of the "
        f"patients, with half of the test's weight on {used['target']}. "
        f"Their forecasts ran for {used['n_steps']:,} steps, with intervals from {lineage.settings['n_resamples']:,} "
        "resamples."
    )
