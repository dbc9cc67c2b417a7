"""The cohorts and helpers that the plotting tests share."""

from functools import cache

import numpy as np
from matplotlib.colors import to_hex

import tissuedyn as td
from tissuedyn._core.model.verdict import RateTest

A, B, C = "_CD4+ T/NK", "$x^^$", "γδ T"
GROUPS = ["$no$", "_yes"]
ACTIVE = f"{A}: active"
COLORS = {A: "#112233", B: "#aa5500", C: "#00aa77"}
QUIET = {"progress": False, "n_jobs": 1}


def prepared(demo, **options):
    td.tl.call_divisions(demo, "Ki67", cluster_key="cell_type")
    td.tl.neighborhoods(demo, "cell_type", library_key="image", um_per_unit=1, **options)
    return demo


@cache
def analysed():
    """The synthetic demo under awkward labels, with states and every analysis. Tests must not change it."""
    adata = td.datasets.demo()
    adata.obs["cell_type"] = adata.obs["cell_type"].cat.rename_categories([A, B, C])
    adata.obs["response"] = adata.obs["response"].cat.rename_categories(GROUPS)
    adata.obs["arm"] = np.where(adata.obs["patient"].cat.codes < 30, "$early$", "late")
    adata.obs["day"] = adata.obs["patient"].cat.codes % 3
    adata.uns["cell_type_colors"] = list(COLORS.values())
    td.tl.call_states(adata, "SMA", A, cluster_key="cell_type", names=("resting", "active"))
    td.tl.call_divisions(adata, "CASP3", cluster_key="cell_type", key_added="dying")
    prepared(adata, state_key="state")
    td.tl.fit(adata, patient_key="patient", death="dying", degree=1, key_added="full")
    td.tl.fit(adata, [B], patient_key="patient", key_added="single")
    td.tl.fit(adata, [A, B], patient_key="patient")
    for key in ("osdr", "full", "single"):
        td.tl.bootstrap(adata, 12, n_steps=100, key=key, **QUIET)
    for tool in (td.tl.extremes, td.tl.fates, td.tl.fokker_planck, td.tl.patient_table):
        tool(adata)
    td.tl.outliers(adata, n_sd=1.5)
    td.tl.interactions(adata, patient_key="patient", **QUIET)
    td.tl.cross_validate(adata, degrees=[1, 2], transforms=["log"], **QUIET)
    td.tl.sensitivity(adata, death=[0.8], **QUIET)
    td.tl.diagnose(adata, n_resamples=3, **QUIET)
    td.tl.backtest(adata, time_key="day", time_per_step=0.25, **QUIET)
    td.tl.bifurcation(adata, A, [16, 32])
    td.tl.compare(adata, "response", target=ACTIVE, n_steps=100, n_permutations=5, n_resamples=5, **QUIET)
    td.tl.enriched_rates(adata, "response", target=B, neighbor=ACTIVE, stratify="arm")
    changes = {
        "$drug$": lambda model: model.block(A, on=B),
        f"_pulse of {A}": td.sim.Intervention(ACTIVE, remove=0.9, at=40),
    }
    td.tl.perturb(adata, changes, target=B, n_steps=100, **QUIET)
    td.tl.predict_group(adata, "response", n_repeats=1, **QUIET)
    return adata


@cache
def noise():
    """The synthetic demo with divisions that ignore the neighbourhood."""
    adata = analysed()[analysed().obs["arm"] == "late"].copy()
    rng = np.random.default_rng(1)
    while True:  # one draw in ten passes a test by chance
        adata.obs["dividing"] = rng.random(adata.n_obs) < 0.03
        td.tl.fit(adata, [A, B], patient_key="patient", use_states=False)
        if (adata.uns["osdr"]["summary"]["pvalue"] > 0.05).all():
            return adata


def set_tests(adata, **figures):
    """Overwrite some figures of a stored fit's tests, with one value for all rates or one for each."""
    for name, values in figures.items():
        adata.uns["osdr"]["model"]["evidence"]["tests"]["figures"][:, RateTest._fields.index(name)] = values


def logs(counts):
    return np.log2(1 + np.asarray(counts, float))


def artist(ax, label):
    (found,) = [child for child in ax.get_children() if child.get_label() == label]
    return found


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def notes(ax):
    return " ".join(" ".join(text.get_text() for text in ax.texts).split())


def rows(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def assert_nothing_is_cut_off(figure):
    figure.draw_without_rendering()
    boxes = [ax.get_tightbbox() for ax in figure.axes]
    for i, box in enumerate(boxes):
        assert (box.min >= -1).all()
        assert (box.max <= figure.bbox.max + 1).all()
        assert not any(box.padded(-1).overlaps(other) for other in boxes[:i])


def stored(name):
    return analysed().uns["osdr"][name]


def matrix_values(ax):
    return np.asarray(ax.images[0].get_array())


def drawn_cells(ax):
    dots = ax.collections[1]
    return {tuple(xy): to_hex(color) for xy, color in zip(dots.get_offsets(), dots.get_facecolor(), strict=True)}


def expected_cells(cells):
    return {tuple(xy): COLORS[name] for xy, name in zip(cells.obsm["spatial"], cells.obs["cell_type"], strict=True)}
