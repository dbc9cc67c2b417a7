"""The phase portrait."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex
from pl.plots import ACTIVE, COLORS, A, B, C, analysed, artist, legend, logs, noise, notes, set_tests
from scipy.spatial.distance import cdist

import tissuedyn as td
from tissuedyn._data.results.resamples import Resamples


def vertices(ax, label):
    points = artist(ax, label).get_xydata()
    return points[~np.isnan(points).any(axis=1)]


def streamlines(ax):
    lines = next(c for c in ax.collections if isinstance(c, LineCollection))
    runs = lines.get_segments()
    steps = LineCollection([], cmap=lines.cmap, norm=lines.norm)
    steps.set_array(np.repeat(lines.get_array(), [len(run) - 1 for run in runs]))
    return np.concatenate([np.stack((run[:-1], run[1:]), axis=1) for run in runs]), steps


def test_a_known_circuit_is_drawn_where_theory_puts_it():
    model = td.datasets.circuit("threshold")
    ax = td.pl.phase_portrait(model, "B", "A", color="basins")
    np.testing.assert_allclose(sorted(vertices(ax, "Stable").round(3).tolist()), [[4, 0], [4, 4]])
    np.testing.assert_allclose(vertices(ax, "B nullcline")[:, 0], 4, atol=0.01)
    assert set(vertices(ax, "A nullcline")[:, 1].round(1)) == {2, 4}
    ticks = [float(ax.xaxis.get_major_formatter()(tick)) for tick in ax.get_xticks()]
    np.testing.assert_allclose(logs(ticks), ax.get_xticks())

    segments, _ = streamlines(ax)
    counts = 2 ** np.maximum(segments.mean(axis=1), 0) - 1
    velocity, step = model.growth(counts[:, ::-1])[:, ::-1] * counts / (1 + counts), segments[:, 1] - segments[:, 0]
    assert np.average((velocity * step).sum(axis=1) > 0, weights=np.linalg.norm(step, axis=1)) > 0.97

    image, keys = ax.images[0], dict(zip(legend(ax), ax.get_legend().legend_handles, strict=True))
    heights = (np.arange(70) + 0.5) * image.get_extent()[3] / 70
    for name, side in (("Ends at B 15", heights < 1.9), ("Ends at A 15, B 15", heights > 2.1)):
        assert np.allclose(image.get_array()[side], keys[name].get_facecolor())


def test_a_fit_shows_its_data_and_fades_beyond_them(fitted):
    ax = td.pl.phase_portrait(fitted)
    points = td.Model.from_adata(fitted).fixed_points().query("stability == 'stable' and supported")
    np.testing.assert_allclose(vertices(ax, "Stable"), logs(points[["Fibroblast", "Macrophage"]]))
    cells = artist(ax, "_cells")
    assert cells.get_rasterized()
    assert len(cells.get_offsets()) <= 4_000
    segments, lines = streamlines(ax)
    distance = cdist(segments[:, 0], cells.get_offsets(), "chebyshev").min(axis=1)
    brightness = lines.to_rgba(lines.get_array())[:, 0]
    assert brightness[distance > 1.4].min() > 0.8
    assert np.median(brightness[distance < 0.05]) < 0.4
    assert "No neighbourhood effect" not in notes(ax)


def test_noise_is_not_drawn_as_a_finding():
    ax = td.pl.phase_portrait(noise(), color="basins")
    assert f"No neighbourhood effect shown: {A} (adjusted p = " in notes(ax)
    assert all("unsupported" in entry for entry in legend(ax)[1:] if entry != "Does not settle")
    segments, lines = streamlines(ax)
    assert len(segments) > 100
    assert lines.to_rgba(lines.get_array())[:, 0].min() > 0.7
    assert np.ptp(ax.images[0].get_array()[..., :3], axis=2).max() == 0  # greys only


def test_a_fit_that_passes_the_test_but_is_flat_says_so(fitted):
    td.tl.fit(fitted, ["Fibroblast"], patient_key="patient", penalty=1e5)
    assert "rates of Fibroblast vary by only" in notes(td.pl.phase_portrait(fitted))
    set_tests(fitted, heldout_gain=0.001, heldout_error=0.002)
    alert = "Not clearly better than a constant rate in held-out patients: Fibroblast"
    assert alert in notes(td.pl.phase_portrait(fitted))


def test_a_very_slow_flow_is_drawn_and_its_speed_is_stated():
    model = td.Model.from_functions(["A", "B"], lambda n: 0.02 + 1e-7 * (4 - logs(n)), death=0.02)
    ax = td.pl.phase_portrait(model, limits=10)
    assert len(streamlines(ax)[0]) > 100
    assert ax.get_xlim()[1] == pytest.approx(np.log2(11))
    assert "e-05% per step" in notes(ax)
    assert "Fixed points beyond the limits: 3" in notes(ax)


def test_a_model_without_change_has_no_flow():
    with pytest.warns(UserWarning, match="Division equals death"):
        ax = td.pl.phase_portrait(td.Model.from_functions(["A", "B"], lambda n: 0.02 + 0 * n, death=0.02))
    assert legend(ax) == ["Not isolated (unsupported)"]


def test_a_nullcline_of_the_density_correction_is_unsupported():
    def division(n):
        return np.column_stack((np.full(len(n), 0.03), 0.04 / (1 + n[:, 1] / 10)))

    ax = td.pl.phase_portrait(td.Model.from_functions(["A", "B"], division, death=0.02, max_counts=40))
    np.testing.assert_allclose(vertices(ax, "A nullcline (unsupported)")[:, 0], logs(40), atol=0.01)
    assert "A nullcline" not in legend(ax)
    assert "B nullcline" in legend(ax)


def test_one_type_gets_growth_against_density():
    ax = td.pl.phase_portrait(td.Model.from_functions(["A"], lambda n: 0.04 / (1 + n / 30), death=0.02))
    x, y = vertices(ax, "Net growth").T
    np.testing.assert_allclose(y, 100 * (0.04 / (1 + (2**x - 1) / 30) - 0.02))
    np.testing.assert_allclose(vertices(ax, "Stable"), [[logs(30), 0]])
    assert "Its interval" in legend(td.pl.phase_portrait(analysed(), key="single"))
    assert "Net growth" not in legend(td.pl.phase_portrait(noise(), hold={A: 20}))


def test_a_section_holds_the_others_at_their_median_and_takes_overlays():
    adata = analysed()
    paths = td.sim.ode(adata, n_steps=20, key="full", initial=[10, 20, 5])
    cells = td.sim.tissue(adata, n_steps=2, key="full", images=["image_0"], rng=0)
    ax = td.pl.phase_portrait(adata, key="full", color=ACTIVE, paths=paths, cells=cells)
    held = float(notes(ax).split(f"{C} ")[1].split(". ")[0])
    assert held == pytest.approx(np.median(adata.obsm["neighborhood"][C][adata.obs["cell_type"] != C]), rel=0.1)
    assert "projected onto this section" in notes(ax)
    np.testing.assert_allclose(vertices(ax, "Simulated paths"), logs(paths.X[:, :2]))

    image = ax.images[0]
    row, column = np.argwhere(~image.get_array().mask)[-1]
    at = 2 ** ((np.array([column, row]) + 0.5) * np.array(image.get_extent())[[1, 3]] / 80) - 1
    model = td.Model.from_adata(adata, "full")
    share = model.state_shares([*at, held])[model.states.index(ACTIVE)]
    assert image.get_array()[row, column] == pytest.approx(100 * share, rel=1e-3)

    last = cells[cells.obs["time"] == 2]
    types, xy = last.obs["cell_type"].to_numpy(), last.obsm["spatial"]
    counted = logs(np.column_stack([(cdist(xy[types == B], xy[types == name]) < 80).sum(axis=1) for name in (A, B)]))
    dots, interior = artist(ax, f"{B}, simulated to step 2"), (np.abs(xy[types == B] - 250) < 120).all(axis=1)
    assert interior.any()
    np.testing.assert_allclose(dots.get_offsets()[interior], counted[interior])
    assert to_hex(dots.get_facecolor()[0]) == COLORS[B]


def test_a_section_far_from_the_data_warns():
    ax = td.pl.phase_portrait(analysed(), y=A, hold={C: 900}, key="full")
    assert ax.get_xlabel().startswith(B)
    assert "all of it is extrapolation" in notes(ax)
    assert "Flow" not in legend(ax)


def test_a_bootstrap_adds_bands_intervals_and_frequencies():
    adata = analysed()
    ax, points = td.pl.phase_portrait(adata), td.Model.from_adata(adata).fixed_points()
    stored = adata.uns["osdr"]["bootstrap"]["fixed_points"]
    stored = stored[stored["point"].isin(points.index[points["supported"]]) & (stored["cell_type"] == B)]
    drawn = np.array(artist(ax, "_y_intervals").get_segments())[..., 1]
    np.testing.assert_allclose(drawn, logs(points.loc[points["supported"], [f"{B}_lower", f"{B}_upper"]]))
    assert [text.get_text() for text in ax.texts[: len(stored)]] == [f"{share:.0%}" for share in stored["frequency"]]
    band = artist(ax, f"{A} nullcline's interval").get_path()
    assert band.contains_points(vertices(ax, f"{A} nullcline")).mean() > 0.8
    assert not band.contains_point((2.5, 5))
    assert "95% intervals from 12 resamples of patients" in notes(ax)


def test_a_wide_band_is_hatched_and_a_narrow_one_shaded(monkeypatch):
    def band():
        ax = td.pl.phase_portrait(analysed(), ax=plt.subplots()[1])
        return artist(ax, f"{A} nullcline's interval"), notes(ax)

    narrow, remarks = band()
    assert narrow.get_facecolor()[3] > 0
    assert "Hatched" not in remarks
    monkeypatch.setattr(Resamples, "interval", lambda _, draws, estimate: np.array([estimate - 1, estimate + 1]))
    wide, remarks = band()
    assert wide.get_facecolor()[3] == 0
    assert wide.get_hatch()
    assert wide.get_path().contains_point(logs([12, 30]))
    assert f"{A} may either grow or shrink in 100% of the area" in remarks


@pytest.mark.parametrize("share", [0.006, 0.2])
def test_a_constant_share_is_not_painted_in_full_colour(monkeypatch, share):
    monkeypatch.setattr(td.Model, "state_shares", lambda _, counts: np.tile([share, share], (len(counts), 1)))
    ax = td.pl.phase_portrait(analysed(), color=ACTIVE, ax=plt.subplots()[1])
    assert ax.images[0].norm(ax.images[0].get_array()).max() == pytest.approx(share)
    assert f"is {100 * share:g}% throughout" in notes(ax)


def test_a_fitted_estimator_can_be_drawn(fitted):
    from sklearn.linear_model import LogisticRegression

    model = td.Model.from_estimator(fitted, LogisticRegression(), ["Fibroblast"], patient_key="patient")
    x, y = vertices(td.pl.phase_portrait(model), "Net growth").T
    np.testing.assert_allclose(y, 100 * model.growth(2 ** x[:, None] - 1)[:, 0])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"x": "nothing"}, KeyError, "types that are not held"),
        ({"x": A, "y": A}, ValueError, "two different types"),
        ({"color": "red"}, KeyError, "basins"),
        ({"key": "single", "color": "basins"}, ValueError, "need two types"),
        ({"limits": 0}, ValueError, "limits"),
        ({"paths": "forecast"}, ValueError, "sim.ode or sim.population"),
        ({"cells": "cells"}, ValueError, "sim.tissue"),
    ],
)
def test_bad_input_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        td.pl.phase_portrait(analysed(), **options)
    assert not plt.get_fignums()
