"""Every compiled kernel on a tiny input. With NUMBA_DISABLE_JIT=1 this also measures their coverage."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import shapely
import statsmodels.api as sm
from planted_rates import means_by, planted_cells
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from scipy.special import expit
from small_cohorts import cells_at

import tissuedyn as td
from tissuedyn._core.fit.intercepts import Intercepts
from tissuedyn._core.fit.regression import Regression
from tissuedyn._core.space.bands import has_band
from tissuedyn._core.space.convex import near_hulls, near_points
from tissuedyn._core.space.outlines import enclose
from tissuedyn._core.space.pairs import pairs_within
from tissuedyn._core.space.patches import components
from tissuedyn._model.parts import coverage_of

pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered in scalar")  # the random streams wrap round

FRAME = shapely.box(0, 0, 300, 300).difference(shapely.box(120, 120, 180, 180))


def scattered(n_types, n_cells=300):
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, 300, (n_cells, 2))
    xy = xy[shapely.contains_xy(FRAME, *xy.T)]
    obs = {"cell_type": rng.integers(0, n_types, len(xy)), "dividing": rng.random(len(xy)) < 0.3}
    obs["patient"] = (xy[:, 0] // 30).astype(int)
    return ad.AnnData(obs=pd.DataFrame(obs, np.arange(len(xy)).astype(str)), obsm={"spatial": xy})


@pytest.mark.parametrize("tissue", ["hull", "box", FRAME])
def test_counts_and_edges(tissue):
    cells = scattered(12)
    td.tl.neighborhoods(cells, "cell_type", library_key=None, um_per_unit=1, tissue=tissue)
    xy, own = cells.obsm["spatial"], np.eye(12)[cells.obs["cell_type"]]
    points = shapely.multipoints(xy)
    outline = {"hull": points.convex_hull, "box": points.envelope}.get(tissue, FRAME)
    discs = shapely.buffer(shapely.points(xy), 80, quad_segs=128)
    share = shapely.area(shapely.intersection(discs, outline)) / shapely.area(discs)
    expected = ((cdist(xy, xy) < 80) @ own - own) / share[:, None] + own
    np.testing.assert_allclose(cells.obsm["neighborhood"], expected, rtol=1e-4)


@pytest.mark.parametrize("radius", [5, 27, 500])
def test_close_pairs(radius):
    rng = np.random.default_rng(0)
    xy, image, chosen = rng.uniform(0, [3000, 40], (300, 2)), rng.choice([0, 2], 300), rng.random(300) < 0.3
    distances = cdist(xy, xy)
    close = (distances < radius) & (image[:, None] == image) & chosen[:, None] & ~np.eye(300, dtype=bool)
    source, target, distance = pairs_within(xy, image, chosen, radius, 2)
    assert sorted(zip(source, target, strict=True)) == sorted(zip(*np.nonzero(close), strict=True))
    np.testing.assert_allclose(distance, distances[source, target], rtol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_convex_hulls_against_shapely(seed):
    rng = np.random.default_rng(seed)
    groups = [rng.uniform(0, 300, 2) + rng.normal(0, rng.uniform(1, 40, 2), (n, 2)) for n in (1, 2, 3, 9, 9, 30, 30)]
    groups += [np.array([[500, 0], [501, 0], [500, 90.0]]), np.array([[460, 40], [550, 40], [550, 41.0]])]  # a cross
    starts = np.cumsum([0, *map(len, groups)])
    hulls = enclose(np.vstack(groups), np.arange(starts[-1]), starts, hull=True, n_jobs=1)
    shapes = np.array([shapely.multipoints(group).convex_hull for group in groups])
    reach, points = rng.uniform(0, 35, len(groups)), rng.uniform(0, 300, (100, 2))

    is_near = shapely.distance(shapes[:, None], shapes) <= np.maximum(reach[:, None], reach)
    first, second = near_hulls(hulls, reach)
    assert sorted(map(sorted, zip(first, second, strict=True))) == np.argwhere(np.triu(is_near, 1)).tolist()
    _, part = connected_components(is_near)
    np.testing.assert_array_equal(pd.factorize(components(len(groups), first, second))[0], part)

    distances = shapely.distance(shapes[:, None], shapely.points(points))
    hull, point, (distance, added) = near_points(hulls, points, reach)
    assert len(hull) == (distances <= reach[:, None]).sum()
    np.testing.assert_allclose(distance, distances[hull, point], atol=1e-9)
    grown = shapely.convex_hull(shapely.union(shapes[hull], shapely.points(points[point])))
    np.testing.assert_allclose(added, shapely.area(grown) - shapely.area(shapes[hull]), atol=1e-6)


@pytest.mark.parametrize(("gap", "expected"), [(0, False), (75, True)])
def test_a_straight_gap_is_found_at_any_angle(gap, expected):
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, [600, 900], (400, 2))
    xy[xy[:, 0] > 300, 0] += gap
    for angle in rng.uniform(0, np.pi, 3):
        turned = xy @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
        assert has_band(turned, np.arange(len(xy)), np.append(turned.min(axis=0), turned.max(axis=0))) == expected


def test_pieces():
    cells = scattered(2, 900)
    xy = cells.obsm["spatial"]
    with_outlier = cells_at(np.vstack((xy, [[400, 150]])))
    two = cells_at(np.vstack((xy, xy + np.array([700, 0]))))
    for adata in (with_outlier, two):
        td.tl.neighborhoods(adata, None, library_key=None, um_per_unit=1)
    assert two.uns["neighborhood"]["images"]["area"].item() == pytest.approx(
        2 * shapely.multipoints(xy).convex_hull.area
    )
    assert with_outlier.uns["neighborhood"]["images"]["n_cells"].item() == len(xy) + 1


def test_regression():
    cells = scattered(2)
    td.tl.neighborhoods(cells, "cell_type", library_key=None, um_per_unit=1)
    td.tl.fit(cells, ["0"], patient_key="patient", penalty=0, transform=None)
    own = cells[cells.obs["cell_type"] == 0]
    reference = sm.Logit(own.obs["dividing"].to_numpy(), own.obsm["neighborhood"][["0"]].to_numpy() ** [0, 1, 2]).fit(
        disp=0
    )
    np.testing.assert_allclose(cells.uns["osdr"]["coefficients"]["estimate"], reference.params, rtol=1e-6)
    td.tl.bootstrap(cells, 3, n_steps=2)
    assert cells.uns["osdr"]["bootstrap"]["params"]["n_failed"] == 0


def test_random_intercepts():
    cells = planted_cells(0, 4, 2, 40, image_sd=0.5)
    repeats = np.array([3, 0, 1, 2])
    regression = Regression(cells.design(), Intercepts(0.6, 0.3, image_means=True)).reweighted(repeats, per_cell=False)
    beta, at, converged = regression.solve(2, regression.at_constant, 1e-8)
    assert converged
    # At the optimum, the residuals of each image and of each coefficient's column balance their penalties.
    linear = (cells.inputs - regression.design.scaling.center) / regression.design.scaling.scale
    residuals = cells.labels - expit(beta[0] + linear @ beta[1:3] + at.sums.intercept[cells.image])
    columns = np.column_stack((np.ones(len(linear)), linear, means_by(cells.image, linear)))
    np.testing.assert_allclose((repeats[cells.patient] * residuals) @ columns, [0, 2, 2, 1, 1] * beta, atol=1e-5)
    by_patient, by_image = (np.bincount(group, residuals)[group] for group in (cells.patient, cells.image))
    random_parts = at.sums.intercept[cells.image] - columns[:, 3:] @ beta[3:]
    counted = repeats[cells.patient] > 0
    np.testing.assert_allclose(random_parts[counted], (0.6 * by_patient + 0.3 * by_image)[counted], atol=1e-5)


def test_the_default_fit_and_where_it_has_data():
    cells = scattered(3)
    td.tl.neighborhoods(cells, "cell_type", library_key=None, um_per_unit=1)
    td.tl.fit(cells, patient_key="patient", degree=1)
    means = cells.obs.groupby("cell_type")[["osdr_division", "dividing"]].mean()
    np.testing.assert_allclose(means["osdr_division"], means["dividing"], rtol=1e-6)
    typical = cells.obsm["neighborhood"].median().to_numpy()
    coverage = coverage_of(td.Model.from_adata(cells))
    assert coverage.in_data(np.outer([1, 1, 20, 1, 0.05], typical)).tolist() == [True, True, False, True, False]


def test_integration():
    model = td.Model.from_functions(["A"], lambda n: 0.5 + 0 * n, death=0)
    with pytest.warns(UserWarning, match="cap"):
        run = td.sim.ode(model, n_steps=60, initial=[1]).X[:, 0]
    np.testing.assert_allclose(run[:20], np.exp(0.5 * np.arange(20)), rtol=1e-4)
    assert np.isnan(run[-1])


@pytest.mark.parametrize("border", ["conserve", "absorb"])
def test_tissue_step(border):
    model = td.Model.polynomial(
        ["A"], [[-1], [-1]], death=0.2, degree=0, states={"A": ["on", "off"]}, state_coefficients=[[1], [0]]
    )
    cells = td.sim.tissue(model, n_steps=2, initial=[60], size=FRAME, motility=30, border=border, rng=0)
    assert shapely.contains_xy(FRAME, *cells.obsm["spatial"].T).all()
    assert (cells.obs["parent_id"] >= 0).any()
    assert (cells.obs["state"] == "on").mean() == pytest.approx(0.73, abs=0.07)
