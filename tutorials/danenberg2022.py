"""Draw Figs. 3 and 4 of Somer et al. and Fig. 2 of OSDR2.0 from the cohort of Danenberg et al. 2022.

    python tutorials/danenberg2022.py DATA_FOLDER OUT_FOLDER

DATA_FOLDER holds the files of Zenodo record 7324285. Fig. 3h also needs lifelines, and cBioPortal's clinical table
of the brca_metabric study as DATA_FOLDER/survival.tsv.

This script has been run on synthetic files only. Whether it reproduces the papers is not known.
Points are in log2(1 + cells per neighbourhood). The published ones were read off plots, to about 0.05.
"""

import _papers
import numpy as np
from _papers import COLORS, SETTINGS, panels

import tissuedyn as td

FIBROSIS = ["Fibroblast", "Macrophage"]


def count(adata, cluster_key="cell_type", **options):
    td.tl.neighborhoods(adata, cluster_key, library_key="image", um_per_unit=1, radius=80, tissue="box", **options)


def points(model, stability):
    table = model.fixed_points()
    own = np.log2(1 + table.loc[table["stability"].isin(stability), list(model.cell_types)].to_numpy())
    return " ".join(f"({x:.2f}, {y:.2f})" for x, y in own) or "none"


def peak(run, cell_type):
    density = run[:, cell_type].X.ravel()
    if np.isnan(density).any():
        return "runs away"
    return f"{density.max():.1f} at step {run.obs['time'].iloc[density.argmax()]}"


def calibration(adata, report, bin_size):
    td.tl.fit(adata, **{**SETTINGS, "transform": "log"})
    td.tl.calibration(adata, bin_size=bin_size)
    report.save(td.pl.calibration(adata), "fig3a")
    summary = td.get.summary(adata)
    report.row("3a", "largest p of six types, cells as the unit", "< 1e-13", f"{summary['pvalue_cells'].max():.2g}")
    report.row("3a", "largest p of six types, patients as the unit", "-", f"{summary['pvalue'].max():.2g}")


def fibrosis(adata, report):
    no_lymphocytes = (adata.obsm["neighborhood"][["T", "B"]].sum(axis=1) == 0).to_numpy()
    td.tl.fit(adata, FIBROSIS, mask_obs=no_lymphocytes, **SETTINGS)
    for name, figure, gamma, published in [
        ("Fibroblast", "3d", 1.2, "69,873; 796"),
        ("Macrophage", "3e", 0.2, "3,761; 79"),
    ]:
        row = td.get.summary(adata).loc[name]
        report.row(figure, f"{name} cells; divisions", published, f"{row['n_cells']:,}; {row['n_dividing']:,}")
        # The paper's kernel is read as exp(-gamma * distance^2). Its figure is the panel of this type.
        td.tl.division_map(adata, bandwidth=(2 * gamma) ** -0.5)
        report.save(td.pl.division_map(adata), f"fig{figure}")
    model = td.Model.from_adata(adata)
    report.row("3f", "stable points (Fibroblast, Macrophage)", "(5.08, 2.22)", points(model, ["stable"]))
    report.row("3f", "other points", "(3.30, 0) (0, 2.58) (0, 0)", points(model, ["semi-stable", "unstable"]))
    report.save(td.pl.phase_portrait(adata), "fig3f")

    td.tl.fit(adata, [*FIBROSIS, "Tumor"], mask_obs=no_lymphocytes, **SETTINGS)
    axes = panels(2, size=(7, 5))
    for ax, tumor, published in zip(axes, [0, 64], ["(4.66, 0.99)", "(4.76, 2.16)"], strict=True):
        section = td.Model.from_adata(adata).hold({"Tumor": tumor})
        report.row("3g", f"stable points with {tumor} tumour cells", published, points(section, ["stable"]))
        td.pl.phase_portrait(adata, hold={"Tumor": tumor}, ax=ax)
    report.save(axes, "fig3g")


def survival(adata, report):
    from lifelines import KaplanMeierFitter
    from lifelines.statistics import multivariate_logrank_test

    td.tl.fit(adata, FIBROSIS, **SETTINGS)
    starts = td.sim.ode(adata, n_steps=1)
    starts = starts[starts.obs["time"] == 0]
    images = adata.obs.drop_duplicates("image").set_index("image").loc[starts.obs["image"]]
    images["macrophages"] = np.log2(1 + starts[:, "Macrophage"].X.ravel())
    patients = images.groupby("patient", observed=True)[["macrophages", "os_months", "os_event"]].mean().dropna()
    patients["fibrosis"] = np.where(patients["macrophages"] > 1.5, "hot", "cold")

    ax = panels(1)
    report.row("3h", "patients", "607", len(patients))
    for name, color, published in zip(["cold", "hot"], COLORS, ["192.3", "132.6"], strict=True):
        group, median = patients[patients["fibrosis"] == name], "no patients"
        if len(group):
            curve = KaplanMeierFitter().fit(group["os_months"], group["os_event"], label=f"{name} (n = {len(group)})")
            curve.plot_survival_function(ax=ax, color=color)
            median = f"{curve.median_survival_time_:.1f}"
        report.row("3h", f"median survival, {name} (months)", published, median)
    pvalue = "only one group"
    if patients["fibrosis"].nunique() == 2:
        test = multivariate_logrank_test(patients["os_months"], patients["fibrosis"], patients["os_event"])
        pvalue = f"{test.p_value:.2g}"
    report.row("3h", "log-rank p", "0.0046", pvalue)
    ax.set(xlabel="Time (months)", ylabel="Share alive")
    report.save(ax, "fig3h")


def flare(adata, report, size):
    td.tl.fit(adata, ["T", "B"], **SETTINGS)
    report.save(td.pl.division_map(adata), "fig4ab")
    model = td.Model.from_adata(adata)
    for stability, published in [("stable", "(0, 0)"), ("unstable", "(3.5, 0)"), ("semi-stable", "(6.2, 0)")]:
        report.row("4c", f"{stability} points (T, B)", published, points(model, [stability]))
    start = 2 ** np.array([4.5, 1]) - 1
    report.save(td.pl.phase_portrait(adata, paths=td.sim.ode(model, n_steps=2000, initial=start)), "fig4c")

    # The later doses are taken to equal the first.
    again = td.sim.Intervention("T", add=start[0], at=[1000, 2500])
    run = td.sim.population(model, n_steps=3500, initial=start, size=size, interventions=[again], rng=0)
    first = run[run.obs["time"] < 1000]
    report.row("4d", "peak of T (cells per neighbourhood)", "about 55 at step 250", peak(first, "T"))
    report.row("4d", "peak of B (cells per neighbourhood)", "about 26 at step 480", peak(first, "B"))
    report.save(td.pl.trajectories(first), "fig4d")
    report.save(td.pl.trajectories(run), "fig4e")


def flare_with_subtypes(adata, report):
    subtypes = adata.obs["t_subtype"].astype(object).fillna(adata.obs["cell_type"].astype(object))
    adata.obs["subtype"] = subtypes.astype("category")
    count(adata, "subtype")
    td.tl.fit(adata, ["CD4", "CD8", "B"], **{**SETTINGS, "max_density": None})
    published, ours = (
        td.sim.ode(model, n_steps=1000, initial=[40, 4, 1])
        for model in (td.datasets.immune_flare(), td.Model.from_adata(adata))
    )
    for name in ours.var_names:
        report.row("4f", f"peak of {name} (cells per neighbourhood)", peak(published, name), peak(ours, name))
    report.save(td.pl.trajectories(ours, kind="path"), "fig4f")


def states(adata, report, bin_size):
    for name, column, state, published in [
        ("PD1", "t_state", "T: PD1+", "3"),
        ("CAF", "fibroblast_state", "Fibroblast: CAF", "2.5"),
    ]:
        count(adata, state_key=column)
        td.tl.fit(adata, **SETTINGS)
        td.tl.calibration(adata, bin_size=bin_size)
        shares = td.get.calibration(adata).query("rate == 'state' and cell_type == @state")["observed"]
        report.row("OSDR2.0 2", f"{state}, highest bin over lowest", published, f"{shares.max() / shares.min():.1f}")
        report.save(td.pl.calibration(adata, [state], rate="state"), f"osdr2_fig2_{name}")


def main():
    args = _papers.parser(__doc__).parse_args()
    table = args.data / "survival.tsv"
    adata = td.datasets.danenberg2022(args.data, survival=table if table.exists() else None)
    report = _papers.Report(args.out)
    same_cells = report.same_cells("3a", "cells", 859_710, adata.n_obs)
    count(adata)
    # Unlike the papers' bins, ours hold predictions for held-out patients.
    calibration(adata, report, None if args.quick else 4000)
    fibrosis(adata, report)
    if table.exists():
        survival(adata, report)
    else:
        report.row("3h", "log-rank p", "0.0046", f"skipped: no {table.name}")
    flare(adata, report, 400 if args.quick else 2000)
    flare_with_subtypes(adata, report)
    states(adata, report, None if args.quick else 1000)
    report.close(same_cells)


if __name__ == "__main__":
    main()
