"""Written models and synthetic tissues with known answers, for the tests and benchmarks of the simulations."""

import anndata as ad
import numpy as np
import pandas as pd
import shapely
from scipy.special import expit, logit, softmax

import tissuedyn as td

DEATH = 0.03
TYPES = ["Tumor", "T"]
RIM = 40  # um
NEUTRAL = td.Model.from_functions(["A"], lambda n: 0.02, 0.02)


def competition(n):
    return 0.06 / (1 + n @ np.array([[1, 0.5], [0.3, 1]]) / 150)


def predation(n):
    return np.column_stack((0.08 / (1 + n[:, 0] / 600 + n[:, 1] / 60), 0.04 * n[:, 0] / (n[:, 0] + 200)))


def scattered(shape, n_images, n_cells, rng):
    """Images with cells placed evenly in a shape, without the package's help."""
    xy = rng.uniform(shape.bounds[:2], shape.bounds[2:], (4 * n_images * n_cells, 2))
    xy = xy[shapely.contains_xy(shape, *xy.T)][: n_images * n_cells]
    obs = pd.DataFrame({"cell_type": "A", "image": np.repeat(np.arange(n_images), n_cells).astype(str)})
    return ad.AnnData(obs=obs.astype("category").rename(index=str), obsm={"spatial": xy})


def tissues(kind, n_images, n_cells, rng):
    """Images of one kind of outline, and each one's outline by shapely."""
    square, disc = shapely.box(0, 0, 500, 500), shapely.Point(250, 250).buffer(280)
    holed = square - shapely.Point(250, 250).buffer(100)
    adata = scattered({"box": square, "hull": disc, "polygon with a hole": holed}[kind], n_images, n_cells, rng)
    tissue = kind if kind in ("box", "hull") else holed
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1, tissue=tissue)
    clouds = shapely.multipoints(adata.obsm["spatial"].reshape(n_images, n_cells, 2))
    outlines = {"box": shapely.envelope(clouds), "hull": shapely.convex_hull(clouds)}.get(kind, [holed] * n_images)
    return adata, {str(image): outline for image, outline in enumerate(outlines)}


def rim_to_inside(cells, outlines):
    """The ratio of the rim's density to the inside's, and its standard error over images."""
    sizes = []
    for image, outline in outlines.items():
        core, xy = outline.buffer(-RIM), cells.obsm["spatial"][cells.obs["image"] == image]
        n_inside = shapely.contains_xy(core, *xy.T).sum()
        sizes.append(((len(xy) - n_inside) / (outline.area - core.area), n_inside / core.area))
    rim, inside = np.transpose(sizes)
    ratio = rim.mean() / inside.mean()
    return ratio, np.std(rim - ratio * inside, ddof=1) / np.sqrt(len(rim)) / inside.mean()


def log(counts):
    return np.log2(1 + counts)


def chances(*shifts):
    """Rates whose log-odds lie these amounts above those of the death rate."""
    return expit(logit(DEATH) + np.column_stack(shifts))


def shares(*logits):
    """Shares of states, given the log-odds of all but the first against it."""
    return softmax(np.column_stack((np.zeros(len(logits[0])), *logits)), axis=1)


def _two_states(n):
    tumor, t, effector = log(n[:, 0]), log(n[:, 1:].sum(axis=1)), log(n[:, 1])
    return chances(-0.7 * (tumor - 4.5) - 0.2 * (effector - 3), -0.7 * (t - 4) + 0.3, -0.7 * (t - 4) - 0.3)


def _three_states(n):
    tumor, t, effector = log(n[:, 0]), log(n[:, 1:].sum(axis=1)), log(n[:, 2])
    threshold = -0.5 * (t - 2) * (t - 4.5)
    return chances(-0.7 * (tumor - 4.5) - 0.2 * (effector - 3), threshold, threshold + 0.3, threshold - 0.3)


def _states_in_both(n):
    tumor, t, effector = log(n[:, :2].sum(axis=1)), log(n[:, 2:].sum(axis=1)), log(n[:, 2])
    room = -0.7 * (tumor - 4.5) - 0.2 * (effector - 3)
    return chances(room + 0.3, room - 0.3, -0.7 * (t - 4) + 0.3, -0.7 * (t - 4) - 0.3)


def _exhaustion(n):
    return shares(-2 + 0.5 * log(n[:, 0]))


def _with_states(division, rule, **states):
    return td.Model.from_functions(TYPES, division, DEATH, states=states, state_shares=rule)


T_STATES = ["effector", "exhausted"]
TRUTHS = {
    "two states": _with_states(_two_states, _exhaustion, T=T_STATES),
    "three states": _with_states(
        _three_states,
        lambda n: shares(-1 + 0.4 * log(n[:, 1]), -2 + 0.6 * log(n[:, 0])),
        T=["naive", *T_STATES],
    ),
    "two states in each type": _with_states(
        _states_in_both,
        lambda n: np.hstack((shares(-1.5 + 0.4 * log(n[:, 1])), _exhaustion(n))),
        Tumor=["cycling", "dormant"],
        T=T_STATES,
    ),
}


def _escape(n):
    t = -0.7 * (log(n[:, 1:].sum(axis=1)) - 4)
    return chances(1 - n[:, 0] / 50 - 0.6 * log(n[:, 1]), t, t)


ESCAPE = _with_states(_escape, lambda n: shares(2 * (log(n[:, 0]) - 2.5)), T=T_STATES)

CROWDED = td.Model.from_functions(
    ["A", "B"],
    lambda n: chances(*(0.3 * (log(n) - 4)).T),
    lambda n: chances(0.9 * (log(n[:, 0]) - 4), 0.9 * (log(n[:, 1]) - 4) + 0.2 * (log(n[:, 0]) - 4)),
)


def grow(truth, seed, n_images=100):
    """A synthetic cohort with its neighbourhoods."""
    rng = np.random.default_rng(seed)
    initial = 2 ** rng.uniform(1, 6, (n_images, 2)) - 1
    adata = td.sim.cohort(truth, n_images=n_images, initial=initial, patient_sd=0.3, rng=rng)
    state_key = "state" if truth.states else None
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1, tissue="box", state_key=state_key)
    return adata


def fit(adata, **options):
    td.tl.fit(adata, patient_key="patient", **options)
    return td.Model.from_adata(adata)


def stable_points(model, condition="stability == 'stable'"):
    return log(model.fixed_points().query(condition)[list(model.cell_types)].to_numpy())


def stable_gap(truth, model):
    """How far, in log2 units, a true stable point lies from the nearest fitted one at worst, or the reverse."""
    gaps = np.linalg.norm(stable_points(truth)[:, None] - stable_points(model), axis=2)
    return max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) if gaps.size else np.inf


def share_error(truth, model, adata):
    """The mean error of the state probabilities, each over the cells of its own type."""
    counts = adata.obsm["neighborhood"].to_numpy()
    errors = np.abs(model.state_shares(counts) - truth.state_shares(counts))
    assert model.states == truth.states
    own = adata.obs["cell_type"].to_numpy(str)[:, None] == [name.split(":")[0] for name in truth.states]
    return errors[own].mean()


def twin_models():
    """A model without states, and the same with three T states that share their type's rates."""
    plain = td.datasets.circuit("threshold")
    split = _with_states(
        lambda n: plain.division(np.column_stack((n[:, 0], n[:, 1:].sum(axis=1))))[:, [0, 1, 1, 1]] - 0.02 + DEATH,
        lambda n: shares(-1 + 0.4 * log(n[:, 1]), -2 + 0.6 * log(n[:, 0])),
        T=["naive", *T_STATES],
    )
    return plain, split
