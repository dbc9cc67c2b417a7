"""tl.backtest and its plot."""

import numpy as np
import pytest
from pl.plots import legend, logs, notes
from tl.test_fit_time_course import deaths, doubling, sampled

import tissuedyn as td


@pytest.mark.parametrize(
    ("paired", "n_patients", "days", "held_out", "n_samples"),
    [
        (True, 8, (0, 5), "patients", 8),
        (True, 8, (0, 5, 10), "patients and times", 8),
        (True, 1, (0, 5, 10, 15), "times", 2),
        (False, 8, (0, 5), "patients", 5),
        (False, 3, (0, 5, 10), "patients and times", 1),
    ],
)
def test_steady_growth_is_forecast_exactly(paired, n_patients, days, held_out, n_samples):
    adata = sampled(
        [(patient, day, 40 * 2 ** (day // 5), b) for patient, day, _, b in doubling(n_patients, days, paired)]
    )
    deaths(adata, max_density=None)
    td.tl.backtest(adata)
    table, summary = td.get.backtest(adata), td.get.backtest(adata, "summary")
    assert summary[["held_out", "n_samples"]].iloc[0].tolist() == [held_out, n_samples]
    for column in ("forecast", "trend"):
        np.testing.assert_allclose(table[column], table["observed"], rtol=1e-5)
    doublings = (table["time"] - table["start_time"]) / 5 * table["cell_type"].map({"A": 1, "B": -1}).astype(int)
    np.testing.assert_allclose(table["no_change"] * 2**doublings, table["observed"])


def test_no_forecast_has_seen_its_own_sample():
    samples = doubling(days=(0, 5, 10))
    forecasts = []
    for changed in (samples, [(p, day, a * (3 if day == 10 else 1), b) for p, day, a, b in samples]):
        adata = sampled(changed)
        deaths(adata, death={"A": 0.05}, max_density=None)
        td.tl.backtest(adata)
        forecasts.append(td.get.backtest(adata)[["forecast", "trend"]])
    np.testing.assert_allclose(*forecasts, rtol=1e-5)

    forecasts = []
    for size in (160, 40):
        adata = sampled([(p, day, a, size if (p, day) == ("p0", 5) else b) for p, day, a, b in doubling()])
        deaths(adata)
        td.tl.backtest(adata)
        forecasts.append(td.get.backtest(adata).query("cell_type == 'B'").set_index("patient")["forecast"])
    is_same = np.isclose(*forecasts, rtol=1e-5)
    assert is_same[0]
    assert not is_same[1]


def test_measured_death_beats_the_baselines_and_a_wrong_one_does_not(course):
    from scipy.stats import ttest_rel

    td.tl.diagnose(course, n_resamples=2)
    assert td.get.diagnose(course).query("check == 'later samples'")["answer"].tolist() == ["yes"] * 2
    td.tl.backtest(course)
    rows = td.get.backtest(course).query("cell_type == 'A'")
    own, trend = (np.abs(logs(rows[name]) - logs(rows["observed"])) for name in ("forecast", "trend"))
    scores = td.get.backtest(course, "summary").iloc[0]
    assert scores[["error", "trend_pvalue"]].tolist() == pytest.approx([own.mean(), ttest_rel(own, trend).pvalue])
    assert scores["error"] < scores["trend_error"] < scores["no_change_error"]

    ax = td.pl.backtest(course, "A")[0]
    changes = logs(rows[["observed", "forecast"]]) - logs(rows[["no_change"]])
    np.testing.assert_allclose(ax.collections[1].get_offsets(), changes)
    assert {"No change", "Common trend"} < set(legend(ax))
    assert "Held out: patients." in notes(ax)

    td.tl.fit(course, patient_key="patient")
    td.tl.backtest(course, time_key="time", time_per_step=1)
    assert td.get.backtest(course, "summary")["error"].iloc[0] > 2 * scores["error"]

    td.tl.fit(course, patient_key="patient", time_key="time", time_per_step=1, death=0.1)
    td.tl.diagnose(course, n_resamples=2)
    assert td.get.diagnose(course).query("check == 'later samples'")["answer"].tolist() == ["no"] * 2


def test_one_series_is_drawn_over_time():
    adata = sampled(doubling(1, (0, 5, 10, 15)))
    deaths(adata)
    td.tl.backtest(adata)
    observed = td.pl.backtest(adata, "B")[0].lines[0]
    np.testing.assert_allclose(observed.get_data(), [[5, 10, 15], np.array([160, 80, 40]) * np.pi * 0.2**2])


def test_a_backtest_needs_something_to_hold_out(fitted):
    with pytest.raises(ValueError, match="needs samples from several times"):
        td.tl.backtest(fitted)
    adata = sampled(doubling(2))
    deaths(adata)
    with pytest.raises(ValueError, match="Add patients or a third time"):
        td.tl.backtest(adata)
    assert "backtest" not in adata.uns["osdr"]
