"""An option that cannot apply is refused, with its cause and remedy, before a figure is made."""

import matplotlib.pyplot as plt
import pytest
from pl.plots import A, B, analysed

import tissuedyn as td


@pytest.fixture
def assert_refused(monkeypatch):
    def check(plot, data, option, reason, **others):
        (name,) = option
        with monkeypatch.context() as patch:
            patch.setattr(plt, "figure", lambda *_, **__: pytest.fail("A figure was made."))
            with pytest.raises(ValueError, match=f"^{name} does not apply, because .*{reason}"):
                plot(data, **option, **others)

    return check


@pytest.mark.parametrize("option", [{"times": 0}, {"replicate": 1}, {"hours_per_step": 6}])
def test_a_snapshot_has_no_times_or_replicates(assert_refused, option):
    assert_refused(td.pl.tissue, analysed(), option, "snapshot.*sim.tissue")


def test_a_simulation_has_no_neighbourhoods_to_choose(assert_refused, cells):
    assert_refused(td.pl.tissue, cells, {"key": "other"}, "simulation.*your own cells")


@pytest.mark.parametrize("option", [{"band": 0.5}, {"band": None}, {"hours_per_step": 6}])
def test_paths_have_no_band_or_time(assert_refused, forecast, option):
    assert_refused(td.pl.trajectories, forecast, option, "no time axis.*kind='time'", kind="path")


def test_a_few_trajectories_get_a_line_each(forecast):
    four = forecast[forecast.obs["trajectory"].isin(range(4))]
    assert len(td.pl.trajectories(four, B, band=None).lines) == 4


@pytest.mark.parametrize("option", [{"x": A}, {"y": B}, {"hold": {A: 30}}])
def test_only_a_comparison_s_portraits_have_a_plane(assert_refused, option):
    assert_refused(td.pl.compare, analysed(), option, "no portraits.*add 'portraits'")


@pytest.mark.parametrize("hours", [12, None])
def test_only_a_comparison_s_forecast_has_a_time(assert_refused, hours):
    assert_refused(td.pl.compare, analysed(), {"hours_per_step": hours}, "no forecast.*add 'forecast'", kind="null")


@pytest.mark.parametrize(
    ("name", "others"),
    [
        ("phase_portrait", {"key": "single"}),
        ("division_map", {"key": "single"}),
        ("fates", {"key": "single"}),
        ("compare", {"kind": "portraits", "hold": {A: 30}}),
    ],
)
def test_a_single_type_cannot_go_on_y(assert_refused, name, others):
    adata = td.tl.fates(analysed(), key="single", copy=True)
    assert_refused(getattr(td.pl, name), adata, {"y": B}, "only type.*as x", **others)


def test_a_default_that_is_spelled_out_is_not_refused(forecast, cells):
    td.pl.tissue(analysed(), replicate=0)
    td.pl.tissue(cells, times=0, key="neighborhood")
    td.pl.trajectories(forecast, kind="path", band=0.9)
    td.pl.compare(analysed(), "null", hours_per_step=6)
