"""Draw Fig. 5 of Somer et al. and Figs. 3-5 of OSDR2.0 from the NeoTRIP cohort of Wang et al. 2023.

    python tutorials/wang2023.py DATA_FOLDER OUT_FOLDER

DATA_FOLDER holds the files of Zenodo record 7990870. The arms are chemotherapy (C) and chemotherapy with
immunotherapy (C&I). Responders are pCR, the others RD.

This script has been run on synthetic files only. Whether it reproduces the papers is not known.

The papers' AUC tells resampled fits apart, not patients, and can be high for groups that do not differ. So a
p-value from permuting patients is printed with it. For both, an arm's two groups share their maximal densities,
start from that arm's biopsies, and are forecast by the ODE. A printed AUC below 0.5 means more tumour in
responders; the ROC plot then shows one minus it.
"""

import _papers
import numpy as np
from _papers import COLORS, SETTINGS, panels

import tissuedyn as td

ARMS = ["C", "C&I"]
# The AUC is the chance that the second group's tumour forecast is the higher.
GROUPS = {"groupby": "response", "groups": ["pCR", "RD"], "stratify": "arm"}
STEPS_PER_DAY = 4
CELLS = {("C", "pCR"): 140_118, ("C", "RD"): 157_347, ("C&I", "pCR"): 135_559, ("C&I", "RD"): 144_261}
TUMOR = {("C", "pCR"): 5, ("C", "RD"): 22, ("C&I", "pCR"): 7, ("C&I", "RD"): 48}


def fit(adata, state_key=None):
    td.tl.neighborhoods(
        adata, "cell_type", library_key="image", um_per_unit=1, radius=80, tissue="box", state_key=state_key
    )
    td.tl.fit(adata, degree=1, **SETTINGS)


def members(adata, arm, response):
    return ((adata.obs["arm"] == arm) & (adata.obs["response"] == response)).to_numpy()


def compare(adata, report, figure, label, days, effort):
    td.tl.compare(adata, **GROUPS, target="Tumor", n_steps=days * STEPS_PER_DAY, **effort)
    summary = td.get.compare(adata).set_index("stratum")
    for arm in ARMS:
        report.row(figure, f"{label}, {arm}: p from permuting patients", "-", f"{summary.loc[arm, 'pvalue']:.3f}")
    return summary


def forecasts(adata, report, effort):
    fit(adata)
    axes = panels(2)
    for ax, arm in zip(axes, ARMS, strict=True):
        for response, color in zip(GROUPS["groups"], COLORS, strict=True):
            td.tl.fit(adata, degree=1, mask_obs=members(adata, arm, response), key_added="group", **SETTINGS)
            model = td.Model.from_adata(adata, "group")
            run = td.sim.ode(adata, model=model, n_steps=250 * STEPS_PER_DAY, save_every=10)
            tumor = run.to_df()["Tumor"].groupby(run.obs["time"]).mean()
            ax.plot(tumor.index / STEPS_PER_DAY, tumor, color=color, label=response)
            quantity = f"{arm}, {response}: mean tumour density at day 250"
            report.row("5b", quantity, f"about {TUMOR[arm, response]}", f"{tumor.iloc[-1]:.1f}")
        ax.set(title=arm, xlabel="Time (days)", ylabel="Tumor (cells per neighbourhood)", ylim=(0, None))
        ax.legend()
    report.save(axes, "fig5b")
    compare(adata, report, "5b", "no states", 250, effort)
    report.save(td.pl.compare(adata), "fig5b_permutations")


def states(adata, report, effort):
    for name, column, number, aucs, target, neighbor in [
        ("PD1", "t_state", 4, [0.94, 0.96], "Tumor", "T: PD1+"),
        ("CAF", "fibroblast_state", 5, [0.80, 0.99], "T", "Fibroblast: CAF"),
    ]:
        fit(adata, column)
        summary = compare(adata, report, "OSDR2.0 3", f"{name} states", 100, effort)
        for arm, published in zip(ARMS, aucs, strict=True):
            ours = summary.loc[arm, "resampled_fits_auc"]
            report.row("OSDR2.0 3", f"{name} states, {arm}: AUC over resampled fits", f"{published:.2f}", f"{ours:.2f}")
        report.save(td.pl.compare(adata, "roc"), f"osdr2_fig3_{name}")
        report.save(td.pl.compare(adata), f"osdr2_fig{number}_forecast")
        td.tl.enriched_rates(adata, **GROUPS, target=target, neighbor=neighbor)
        report.save(td.pl.enriched_rates(adata), f"osdr2_fig{number}_rates")


def main():
    args = _papers.parser(__doc__).parse_args()
    effort = {"n_permutations": 19, "n_resamples": 10} if args.quick else {"n_permutations": 999, "n_resamples": 100}
    adata = td.datasets.wang2023(args.data)
    adata = adata[adata.obs["phase"] == "On-treatment"].copy()
    report = _papers.Report(args.out)
    same_cells = [
        report.same_cells("5b", f"{arm}, {response}: cells", n_cells, np.count_nonzero(members(adata, arm, response)))
        for (arm, response), n_cells in CELLS.items()
    ]
    forecasts(adata, report, effort)
    states(adata, report, effort)
    report.close(all(same_cells))


if __name__ == "__main__":
    main()
