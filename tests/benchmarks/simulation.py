"""Check the spatial simulation on synthetic tissues: conservation, the well-mixed limit and the immune flare.

Run as ``python tests/benchmarks/simulation.py``. It prints the page ``docs/_results/simulation.md``.
"""

import numpy as np
from shared import show
from truths import NEUTRAL, RIM, competition, predation, rim_to_inside, tissues

import tissuedyn as td


def conservation():
    text = (
        "## Conservation at the border\n\n"
        "Fifty synthetic tissues, about 500 um wide with 1,000 cells each, run for 500 steps with division and\n"
        f"death both 0.02. The rim is the {RIM} um next to any border; its density is given with the standard\n"
        "error over tissues. Chance alone moves the total by about 2%."
    )
    rng, rows = np.random.default_rng(0), []
    for kind in ("box", "hull", "polygon with a hole"):
        adata, outlines = tissues(kind, 50, 1_000, rng)
        for border, motility in [("conserve", 0), ("conserve", 10), *[("absorb", 0)] * (kind == "box")]:
            cells = td.sim.tissue(
                adata, model=NEUTRAL, n_steps=500, save_every=500, motility=motility, border=border, rng=rng,
                progress=False,
            )  # fmt: skip
            last = cells[cells.obs["time"] == 500]
            rows.append(
                {
                    "Outline": kind,
                    "Border": border,
                    "Motility (um)": motility,
                    "Cells kept": f"{last.n_obs / adata.n_obs:.1%}",
                    "Density, rim over inside": "{:.3f} ± {:.3f}".format(*rim_to_inside(last, outlines)),
                }
            )
    show(text, rows)


def well_mixed():
    text = (
        "## A well-mixed tissue against the ODE\n\n"
        "Two written models run for 400 steps in a 1 x 1 mm tissue with a motility of 100 um. The gap is the\n"
        "largest relative difference from `sim.ode` over all steps and both types."
    )
    rows = []
    for name, division, start in (("competition", competition, [100, 300]), ("predation", predation, [300, 120])):
        model = td.Model.from_functions(["A", "B"], division, 0.02)
        ode = td.sim.ode(model, initial=start, n_steps=400).X
        runs = td.sim.population(
            model, initial=start, n_steps=400, size=1_000, motility=100, n_replicates=8, rng=0, progress=False
        ).X.reshape(8, *ode.shape)
        single = np.abs(runs / ode - 1).max(axis=(1, 2))
        rows.append(
            {
                "Model": name,
                "Cells per neighbourhood, by type": f"{ode.min():.0f}-{ode.max():.0f}",
                "Gap, mean of 8 runs": f"{np.abs(runs.mean(axis=0) / ode - 1).max():.1%}",
                "Gap, single runs": f"{single.min():.1%} to {single.max():.1%}",
            }
        )
    show(text, rows)


def flare():
    text = (
        "## The immune flare in space\n\n"
        "`datasets.immune_flare(max_counts=[70, 40, 45])` starts from 40 CD4, 4 CD8 and 1 B cell per\n"
        "neighbourhood in a 2 x 2 mm tissue. Figures are cells per neighbourhood: the mean of three runs, with\n"
        "their range."
    )
    model = td.datasets.immune_flare(max_counts=[70, 40, 45])
    setting = {"initial": [40, 4, 1], "size": 2_000, "rng": 0, "progress": False}

    def run(n_steps, *interventions):
        result = td.sim.population(model, n_steps=n_steps, interventions=interventions, n_replicates=3, **setting)
        return result.X.reshape(3, -1, 3)

    def spread(values, digits=1):
        return f"{values.mean():.{digits}f} ({values.min():.{digits}f}-{values.max():.{digits}f})"

    pulse = run(2_000)
    show(
        text,
        [
            {
                "Type": name,
                "Peak": spread(path.max(axis=1)),
                "Step of the peak": spread(path.argmax(axis=1), 0),
                "At step 2,000": spread(path[:, -1]),
            }
            for name, path in zip(model.cell_types, pulse.transpose(2, 0, 1), strict=True)
        ],
    )
    text = "Each row below adds 40 CD4 cells per neighbourhood once, and follows them for 200 steps."
    rows = []
    for step in (300, 500, 1_000, 2_000):
        after = run(step + 200, td.sim.Intervention("CD4", add=40, at=step))[:, step:]
        rows.append(
            {
                "Added at step": f"{step:,}",
                "B then": spread(after[:, 0, 2]),
                "CD4 then": spread(after[:, 0, 0]),
                "Highest CD4 afterwards": spread(after[:, 1:, 0].max(axis=1)),
                "CD4 100 steps later": spread(after[:, 100, 0]),
            }
        )
    show(text, rows)
    try:
        td.sim.population(td.datasets.immune_flare(), n_steps=2_000, **setting)
    except td.sim.PopulationCapError as error:
        print(f"\nWithout maximal densities the run stops with `PopulationCapError`: {str(error).split('. ')[0]}.")
    else:
        print("\nWithout maximal densities the run does not reach the cap in 2,000 steps.")


if __name__ == "__main__":
    conservation()
    well_mixed()
    flare()
