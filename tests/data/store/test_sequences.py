"""Random sequences of steps and edits: a result is refused exactly when it is stale, and else equals a fresh run.

The test keeps its own books. It copies the values that each step read, and compares them with the present ones.
"""

import re
from functools import partial

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from small_cohorts import COMPOSITIONS, as_plain, categorical, small_cohort, written_and_read

import tissuedyn as td

N_SEQUENCES = 8
N_MOVES = 14
USERS_COLUMNS = ["cell_type", "image", "patient", "response", "dividing"]

# Each step in order: the step that it builds on, and the columns that it reads.
STEPS = {
    "neighborhoods": (None, ["cell_type", "image", "x", "y"]),
    "outliers": ("neighborhoods", ["dividing"]),
    "fit": ("neighborhoods", ["dividing", "patient"]),
    "fates": ("fit", []),
    "patient_table": ("fit", ["response"]),
    "enriched_rates": ("fit", ["response"]),
}
OPTIONS = {
    "neighborhoods": [
        {"cluster_key": "cell_type", "library_key": "image", "um_per_unit": unit, "radius": radius}
        for unit, radius in [(1, 80), (2, 80), (1, 60)]
    ],
    "outliers": [{"n_sd": 1}, {"n_sd": 2}],
    "fit": [
        {"cell_types": types, "patient_key": "patient", "degree": 1, "penalty": penalty}
        for types, penalty in [(["A"], 1), (["A", "B"], 1), (["A", "B"], 30)]
    ],
    "fates": [{}],
    "patient_table": [{"columns": ["response"], "n_steps": n_steps} for n_steps in (5, 20)],
    "enriched_rates": [{"groupby": "response", "target": "A", "neighbor": "C"}],
}


def growth(adata):
    model = td.Model.from_adata(adata)
    return pd.DataFrame(model.growth(np.array(COMPOSITIONS)[:, : len(model.cell_types)]))


def forecast(adata):
    return td.sim.ode(adata, n_steps=3, images=["image_1"]).to_df()


READERS = {
    "neighborhoods": [td.get.neighborhoods, partial(td.get.neighborhoods, table="compositions")],
    "outliers": [td.get.outliers],
    "fit": [td.get.coefficients, growth, forecast],
    "fates": [lambda adata: td.get.fates(adata, "compositions")],
    "patient_table": [lambda adata: td.get.patient_table(adata).filter(regex="_change|response")],
    "enriched_rates": [lambda adata: td.get.enriched_rates(adata)[["group", "n_cells", "estimate"]]],
}


def cohort():
    adata = small_cohort(n_images=24, n_cells=90)
    number = adata.obs["image"].str.removeprefix("image_").astype(int)
    adata.obs["patient"] = categorical([f"p{i}" for i in number])
    adata.obs["response"] = categorical(np.where(number < 12, "no", "yes"))
    td.tl.call_divisions(adata, "Ki67", cluster_key="cell_type")
    del adata.uns["dividing"]  # from here on the labels are the user's, to edit at will
    return adata


def rescale(adata, rng):
    """Halve the coordinates, or double them back, which makes the earlier results valid again."""
    adata.obsm["spatial"] = adata.obsm["spatial"] * (0.5 if adata.obsm["spatial"].max() > 300 else 2)


def move_one_cell(adata, rng):
    adata.obsm["spatial"][rng.integers(adata.n_obs), 0] += 0.25


def swap_values(column, adata, rng):
    """Exchange two cells' values, which leaves every total as it was."""
    values = adata.obs[column].copy()
    first = rng.integers(adata.n_obs)
    second = rng.choice(np.flatnonzero(values != values.iloc[first]))
    values.iloc[[first, second]] = values.iloc[[second, first]].to_numpy()
    adata.obs[column] = values


def regroup_patients(adata, rng):
    number = adata.obs["image"].astype(str).str.removeprefix("image_").astype(int)
    adata.obs["patient"] = categorical([f"p{i}" for i in number // rng.choice([1, 2])])


def swap_groups(adata, rng):
    adata.obs["response"] = categorical(np.where(adata.obs["response"] == "no", "yes", "no"))


def change_what_does_not_count(adata, rng):
    adata.obs["note"] = rng.random(adata.n_obs)
    adata.X = np.log1p(adata.X)
    column = rng.choice(["cell_type", "image", "patient"])
    adata.obs[column] = adata.obs[column].astype(object)
    adata.obs["dividing"] = adata.obs["dividing"].astype(rng.choice(["bool", "int8", "float64"]))


def shuffle(adata, rng):
    return adata[rng.permutation(adata.n_obs)].copy()


def split_and_join(adata, rng):
    is_first = rng.random(adata.n_obs) < 0.5
    return ad.concat([adata[is_first], adata[~is_first]])


EDITS = [
    rescale,
    move_one_cell,
    partial(swap_values, "cell_type"),
    partial(swap_values, "dividing"),
    regroup_patients,
    swap_groups,
    change_what_does_not_count,
    shuffle,
    split_and_join,
]


class Books:
    """What each step last ran with, kept apart from the object."""

    def __init__(self, adata):
        self.adata = adata
        self.options = {}
        self.made_from = {}

    def present_inputs(self, step):
        parent, columns = STEPS[step]
        x, y = self.adata.obsm["spatial"].T
        table = self.adata.obs.assign(x=x, y=y, dividing=self.adata.obs["dividing"].astype(bool)).sort_index()
        own = [table[column].tolist() for column in columns]
        return own, self.options.get(parent), self.made_from.get(parent)

    def first_stale(self, step):
        """Name the earliest step that has to run, or run again, before this one's result can be read."""
        if step is None:
            return None
        if step not in self.options:
            return step
        earlier = self.first_stale(STEPS[step][0])
        return earlier or (step if self.made_from[step] != self.present_inputs(step) else None)

    def run(self, step, options):
        stale = self.first_stale(STEPS[step][0])
        if stale:
            return self.assert_refused(partial(getattr(td.tl, step), **options), step)
        getattr(td.tl, step)(self.adata, **options)
        self.options[step] = options
        self.made_from[step] = self.present_inputs(step)
        for other, (parent, _) in STEPS.items():
            if parent == step == "fit":  # a fit takes its analyses with it
                self.options.pop(other, None)

    def assert_refused(self, call, step):
        obs, keys = self.adata.obs.copy(), set(self.adata.uns)
        with pytest.raises(ValueError, match=r"Run tl\.\w+") as refusal:
            call(self.adata)
        named = re.search(r"Run tl\.(\w+)", str(refusal.value))[1]
        assert named in self.chain(step)
        assert self.first_stale(named) == named
        pd.testing.assert_frame_equal(self.adata.obs, obs)
        assert set(self.adata.uns) == keys

    def chain(self, step):
        return [] if step is None else [*self.chain(STEPS[step][0]), step]

    def check(self, step):
        if self.first_stale(step):
            for read in READERS[step]:
                self.assert_refused(read, step)
            return "refused"
        fresh = ad.AnnData(obs=self.adata.obs[USERS_COLUMNS].copy(), obsm={"spatial": self.adata.obsm["spatial"]})
        for earlier in self.chain(step):
            getattr(td.tl, earlier)(fresh, **self.options[earlier])
        for read in READERS[step]:
            found, expected = (read(adata).sort_index().sort_index(axis=1) for adata in (self.adata, fresh))
            pd.testing.assert_frame_equal(
                as_plain(found),
                as_plain(expected),
                rtol=1e-5,
                atol=1e-7,
                check_dtype=False,
                check_categorical=False,
                check_index_type=False,
            )
        return "equal"


def play(seed, folder):
    """Play one sequence, and list what came of each reading."""
    rng = np.random.default_rng(seed)
    books = Books(cohort())
    for step in STEPS:
        books.run(step, rng.choice(OPTIONS[step]))
    outcomes = []
    for _ in range(N_MOVES):
        move = rng.choice(["edit", "step", "repair", "save"], p=[0.35, 0.25, 0.35, 0.05])
        step = rng.choice(list(STEPS))
        if move == "edit":
            edit = rng.choice(EDITS)
            changed = edit(books.adata, rng)
            books.adata = books.adata if changed is None else changed
            if edit is split_and_join:  # which drops uns
                books.options.clear()
        elif move == "step":
            books.run(step, rng.choice(OPTIONS[step]))
        elif move == "repair":
            for earlier in books.chain(step):
                if books.first_stale(earlier):
                    books.run(earlier, rng.choice(OPTIONS[earlier]))
        else:
            books.adata = written_and_read(books.adata, folder, "h5ad")
        outcomes += [books.check(other) for other in (step, rng.choice(list(STEPS)))]
    return outcomes


@pytest.mark.parametrize("seed", range(N_SEQUENCES))
def test_a_result_is_refused_or_equals_a_fresh_run(seed, tmp_path):
    assert set(play(seed, tmp_path)) == {"refused", "equal"}


@pytest.mark.parametrize("seed", range(4))
def test_a_subset_keeps_its_counts_and_can_be_fitted(seed):
    rng = np.random.default_rng(seed)
    adata = cohort()
    td.tl.neighborhoods(adata, **OPTIONS["neighborhoods"][0])
    td.tl.fit(adata, **OPTIONS["fit"][1])
    kept = rng.random(adata.n_obs) < rng.uniform(0.4, 0.9)
    subset = adata[rng.permutation(np.flatnonzero(kept))].copy()
    pd.testing.assert_frame_equal(td.get.neighborhoods(subset), td.get.neighborhoods(adata).loc[subset.obs_names])
    pd.testing.assert_frame_equal(growth(subset), growth(adata))

    td.tl.fit(subset, **OPTIONS["fit"][1])
    td.tl.fit(adata, **OPTIONS["fit"][1], mask_obs=kept)
    pd.testing.assert_frame_equal(growth(subset), growth(adata), rtol=1e-6)

    rng.choice([move_one_cell, partial(swap_values, "cell_type")])(subset, rng)
    with pytest.raises(ValueError, match=r"Run tl\.neighborhoods again"):
        growth(subset)
