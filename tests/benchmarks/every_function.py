"""Time every public function on five inputs, through both containers, beside a peer or a floor."""

import io
from functools import partial

import inputs
import matplotlib.pyplot as plt
import numpy as np
import peers
from scipy.optimize import root
from shared import melanoma, seconds, show

import tissuedyn as td
from tissuedyn._core.model.fixed_points import _starts
from tissuedyn._model.parts import dynamics_of

N_REFITS, N_STEPS = 20, 5
QUIET = {"progress": False}


def once(function):
    """Time a slow call once, and a quick one twice."""
    first = seconds(function, 1)
    return first if first > 0.5 else min(first, seconds(function, 1))


def saved(plot, *args, **options):
    def draw():
        np.ravel(plot(*args, **options))[0].figure.savefig(io.BytesIO(), format="png")
        plt.close("all")

    return draw


def peer_times(cells, marker, types, degree):
    model = td.Model.from_adata(cells)
    starts, function = _starts(dynamics_of(model)), peers.velocity(model)
    images = cells.uns["neighborhood"]["compositions"][types].to_numpy()
    return {
        "pandas": once(partial(peers.labels_without_bleed, cells[:, marker].copy())),
        "scipy count": once(partial(peers.count, cells)),
        "statsmodels": sum(
            once(partial(peers.statsmodels_fit, *d)) for d in peers.designs(cells, types, degree, log=True)
        ),
        "solve_ivp": once(partial(peers.ode, model, images[:10], [0, 1_000], 1e-6, "LSODA"))
        * len(images)
        / len(images[:10]),
        "root": once(lambda: [root(partial(function, 0), x) for x in starts[-100:]]) * len(starts) / len(starts[-100:]),
        "one pass": once(lambda: np.log2(1 + cells.obsm["neighborhood"].to_numpy()).sum()),
        "figure": once(saved(lambda: plt.subplots(layout="constrained")[1])),
    }


def calls(data, marker, types, degree):
    """Yield each function's name, a call, and what stands beside it, as a count of each peer's job."""
    tl, sim, fit = td.tl, td.sim, {"statsmodels": 1}
    groups, keys = {"groupby": "response"}, {"cluster_key": "cell_type"}
    drug = {"drug": lambda model: model.block(types[1], on=types[0])}
    for function, options, peer in [
        (tl.call_divisions, {"marker": marker, **keys}, {"pandas": 1}),
        (tl.call_states, {"marker": marker, "cell_type": types[0], **keys}, {"pandas": 1}),
        (tl.neighborhoods, {"library_key": "image", "um_per_unit": 1, **keys}, {"scipy count": 1}),
        (tl.outliers, {}, {"one pass": 1}),
        (tl.interactions, {"patient_key": "patient"}, fit),
        (tl.fit, {"cell_types": types, "patient_key": "patient", "degree": degree}, fit),
        (tl.fixed_points, {}, {"root": 1}),
        (tl.calibration, {}, {"statsmodels": 10}),
        (tl.extremes, {}, {"statsmodels": 10}),
        (tl.division_map, {}, {"one pass": 1}),
        (tl.cross_validate, {"degrees": [degree], **QUIET}, {"statsmodels": 4 * 20}),
        (tl.bootstrap, {"n_resamples": N_REFITS, **QUIET}, {"statsmodels": N_REFITS, "solve_ivp": N_REFITS}),
        (tl.sensitivity, {"radius": [60], **QUIET}, {"scipy count": 1, "statsmodels": 2, "root": 2}),
        (tl.fates, {}, {"root": 1, "solve_ivp": 1}),
        (tl.bifurcation, {"covariate": types[0], "values": [5, 20]}, {"root": 1}),
        (tl.fokker_planck, {}, {"one pass": 1}),
        (tl.diagnose, {"n_resamples": N_REFITS, **QUIET}, {"statsmodels": N_REFITS + 10}),
        (
            tl.compare,
            {"target": types[0], "n_permutations": N_REFITS // 2, "n_resamples": N_REFITS // 2, **groups, **QUIET},
            {"statsmodels": N_REFITS, "solve_ivp": N_REFITS},
        ),
        (tl.backtest, {"time_key": "day", "time_per_step": 0.25, **QUIET}, {"statsmodels": 1, "solve_ivp": 22}),
        (tl.enriched_rates, {"target": types[0], "neighbor": types[1], **groups}, {"one pass": 1}),
        (tl.predict_group, {"n_repeats": 1, **groups, **QUIET}, {"statsmodels": 5}),
        (tl.patient_table, {"columns": ["response"]}, {"root": 1, "solve_ivp": 65}),
        (tl.perturb, {"changes": drug, "target": types[0], **QUIET}, {"solve_ivp": 2 * 65}),
        (sim.ode, {"n_steps": 1_000, "save_every": 1_000}, {"solve_ivp": 65}),
        (sim.population, {"n_steps": N_STEPS, "rng": 0, **QUIET}, {"scipy count": N_STEPS}),
        (sim.tissue, {"n_steps": N_STEPS, "save_every": N_STEPS, "rng": 0, **QUIET}, {"scipy count": N_STEPS}),
    ]:
        yield f"{function.__module__.split('.')[1]}.{function.__name__}", partial(function, data, **options), peer
    table = data if hasattr(data, "obs") else data.tables["table"]
    first = table.obs["image"].cat.categories[:1]
    cells = sim.tissue(data, n_steps=N_STEPS, images=first, rng=0)
    yield (
        "sim.cohort",
        partial(sim.cohort, td.Model.from_adata(data), n_images=1, initial=[10] * len(types), rng=0),
        {"one pass": 1},
    )
    yield "sim.to_spatialdata", partial(sim.to_spatialdata, cells), {"one pass": 1}
    special = {
        "trajectories": saved(td.pl.trajectories, sim.ode(data, n_steps=1_000, save_every=20)),
        "tissue": saved(td.pl.tissue, data, images=first),
        "animate": lambda: td.pl.animate(cells).to_jshtml(),
    }
    for name in td.pl.__all__:
        yield f"pl.{name}", special.get(name) or saved(getattr(td.pl, name), data), {"figure": 1}


CASES = {
    "one image": (partial(inputs.cohort, 1, 5_000), "Ki67", 2),
    "melanoma": (melanoma, "MKI67", 2),
    "860,000": (inputs.cohort, "Ki67", 2),
    "clustered": (partial(inputs.cohort, clustered=True), "Ki67", 2),
    "30 types": (partial(inputs.cohort, n_types=30), "Ki67", 1),
}


def functions(cases=CASES):
    rows = {}
    for case in cases:
        make, marker, degree = CASES[case]
        cells = make()
        types = cells.obs["cell_type"].cat.categories.tolist()
        cells.obs["day"] = cells.obs["image"].cat.codes % 3
        td.tl.fit(cells, types, patient_key="patient", degree=degree)
        beside = peer_times(cells, marker, types, degree)
        containers = {case: cells}
        if case in ("melanoma", "860,000"):
            containers[f"{case}, SpatialData"] = inputs.as_spatialdata(cells)
        for column, data in containers.items():
            for name, call, peer in calls(data, marker, types, degree):
                own = rows.setdefault(name, {"function": f"`{name}`"})
                own["beside"] = " + ".join(f"{n} x {job}" if n > 1 else job for job, n in peer.items())
                try:
                    own[column] = f"{once(call):.2g} ({sum(n * beside[job] for job, n in peer.items()):,.3g})"
                except (ValueError, KeyError):  # one image has no groups, and too few images for a density
                    if case != "one image":
                        raise
                    own[column] = "-"
    show("Seconds, with those of the peer or floor in brackets:", list(rows.values()))
