"""Death from several times, against cohorts whose counts follow a known rule exactly."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import shapely
from benchmarks import random_circuits
from planted_rates import codes, drawn, log_count, tissue

import tissuedyn as td

FIELD = shapely.box(0, 0, 400, 400)
DIVISION = 0.1
TIMED = {"patient_key": "patient", "time_key": "day", "time_per_step": 0.5}


def sampled(samples):
    """Scatter images, given as (patient, day, cells of A, cells of B); every tenth cell of a type divides."""
    rows = [
        (f"image_{i}", patient, day, name, cell % 10 == 0)
        for i, (patient, day, *sizes) in enumerate(samples)
        for name, size in zip("AB", sizes, strict=True)
        for cell in range(size)
    ]
    obs = pd.DataFrame(rows, columns=["image", "patient", "day", "cell_type", "dividing"]).rename(index=str)
    adata = ad.AnnData(obs=obs, obsm={"spatial": np.random.default_rng(0).uniform(0, 400, (len(obs), 2))})
    td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1, tissue=FIELD)
    return adata


def doubling(n_patients=8, days=(0, 5), paired=True):
    """A doubles and B halves every five days, which are ten steps."""
    return [
        (f"p{i}" if paired else f"p{i}_{day}", day, (40 + 10 * i) * 2 ** (day // 5), 320 // 2 ** (day // 5))
        for i in range(n_patients)
        for day in days
    ]


EXPECTED = [DIVISION - np.log(2) / 10, DIVISION + np.log(2) / 10]


def deaths(adata, **options):
    td.tl.fit(adata, degree=0, **TIMED | options)
    return td.get.summary(adata)["death"].tolist()


def caveats(adata):
    return " ".join(td.Model.from_adata(adata).caveats)


@pytest.mark.parametrize("days", [(0, 5), (0, 5, 10)])
@pytest.mark.parametrize(("paired", "n_patients"), [(True, 8), (False, 8), (False, 3), (True, 1)])
def test_death_is_division_less_the_change(paired, n_patients, days):
    adata = sampled(doubling(n_patients, days, paired))
    assert deaths(adata) == pytest.approx(EXPECTED)
    summary, course = td.get.summary(adata), td.get.summary(adata, "time_course")
    assert set(summary["death_source"]) == {"time course"}
    assert ((summary["death_lower"] < summary["death"]) & (summary["death"] < summary["death_upper"])).all()
    assert set(course["design"]) == {"paired" if paired else "unpaired"}
    assert ("leaves out how much biopsies differ" in caveats(adata)) == (n_patients == 1 and len(days) == 2)
    np.testing.assert_allclose(summary["doubling_steps"], np.log(2) / np.log(1.1))


def test_the_error_is_the_jackknifes_where_patients_differ():
    from scipy.stats import t

    factors = [1, 2, 1, 3, 1, 1, 2, 4, 1, 2]
    samples = [
        (f"p{i}", day, 100, 800 // (factor if day else 1) // 10 * 10)
        for i, factor in enumerate(factors)
        for day in (0, 5)
    ]
    adata = sampled(samples)
    deaths(adata)
    before, after = np.array([sample[3] for sample in samples]).reshape(-1, 2).T
    without_each = [
        np.average(np.delete(np.log(after / before), i) / 10, weights=np.delete(before + after, i)) for i in range(10)
    ]
    summary = td.get.summary(adata).loc["B"]
    assert summary["death_upper"] - summary["death"] == pytest.approx(t.ppf(0.975, 9) * 3 * np.std(without_each))


def test_the_unit_of_time_and_numbers_as_text_change_nothing():
    adata = sampled(doubling())
    adata.obs["hours"] = 100 + 24 * adata.obs["day"]
    adata.obs["text"] = pd.Categorical(adata.obs["day"].map(" {:.1f}".format))
    assert deaths(adata, time_key="hours", time_per_step=12) == pytest.approx(EXPECTED)
    assert deaths(adata, time_key="text") == pytest.approx(EXPECTED)


def test_what_is_left_out_is_counted():
    samples = doubling(days=(0, 5, 10))
    del samples[1]  # a gap
    samples[-1] = (*samples[-1][:3], 0)  # no B at the last time
    adata = sampled([*samples, ("once", 5, 500, 20), ("p0", np.nan, 30, 30)])
    assert deaths(adata) == pytest.approx(EXPECTED)
    course = td.get.summary(adata, "time_course")
    assert course.loc["B", ["n_single", "n_with_gap", "n_untimed", "n_absent"]].tolist() == [1, 1, 1, 1]
    assert course.loc["A", "n_absent"] == 0
    for part in ("1 patient with one time only", "1 image without a time", "B in 1 of 24", "1 patient with a gap"):
        assert part in caveats(adata)


def test_a_type_that_is_seen_at_one_time_keeps_its_assumed_death():
    adata = sampled([(patient, day, a, b * (day == 0)) for patient, day, a, b in doubling()])
    with pytest.warns(UserWarning, match=r"\['B'\] are not found at two times"):
        assert deaths(adata) == pytest.approx([EXPECTED[0], DIVISION])
    assert td.Model.from_adata(adata).death.sources == {"A": "time course", "B": "assumed"}


def test_cells_that_come_in_are_refused_unless_their_death_is_given():
    adata = sampled(doubling())
    with pytest.raises(ValueError, match=r"\['A'\] grow faster than their divisions allow.*coming in"):
        deaths(adata, time_per_step=2)
    assert "osdr" not in adata.uns
    assert deaths(adata, time_per_step=2, death={"A": 0.01}) == pytest.approx([0.01, DIVISION + np.log(2) / 2.5])


def test_growth_just_past_division_is_no_death():
    adata = sampled(doubling())
    assert deaths(adata, time_per_step=0.73)[0] == 0
    assert "death is taken as zero: A" in caveats(adata)
    forecast = td.sim.ode(adata, n_steps=500, save_every=100)
    assert forecast.layers["upper"].max() < 3 * adata.obsm["neighborhood"].max(axis=None)


@pytest.mark.parametrize(
    ("days", "options", "message"),
    [
        (lambda day: 3, {}, "the one time 3"),
        (lambda day: np.nan, {}, "have no time"),
        (lambda day: f"day {day}", {}, "'day 0', 'day 5'.*plain numbers"),
        (lambda day: "120 h" if day else "0", {}, "'120 h'.*one unit"),
        (lambda day: pd.Timestamp(2020, 1, 1 + day), {}, "holds dates"),
        (lambda day: day, {"time_per_step": None}, "do not show how long a step is"),
        (lambda day: day, {"time_per_step": 0}, "time_per_step must be"),
        (lambda day: day, {"time_per_step": 12, "cell_types": ["B"]}, "more than all of their cells"),
        (lambda day: day, {"time_key": None}, "there are no times"),
    ],
)
def test_bad_times_are_refused(days, options, message):
    adata = sampled(doubling(3))
    adata.obs["day"] = adata.obs["day"].map(days)
    with pytest.raises(ValueError, match=message):
        deaths(adata, **options)
    assert "osdr" not in adata.uns


def test_an_image_has_one_time():
    adata = sampled(doubling(3))
    adata.obs.loc["0", "day"] = 1
    with pytest.raises(ValueError, match=r"\['image_0'\] hold cells of several times"):
        deaths(adata)


def test_a_patient_in_hours_among_days_is_named():
    adata = sampled([(patient, day * (24 if patient == "p2" else 1), *sizes) for patient, day, *sizes in doubling()])
    with pytest.warns(UserWarning, match=r"\['p2'\] span about 120, and the others' about 5"):
        deaths(adata)


def test_a_fit_goes_stale_with_its_times(course):
    course.obs["time"] *= 2
    with pytest.raises(ValueError, match=r"Run tl\.fit again"):
        td.sim.ode(course, n_steps=1)


def test_a_growing_cohort_gives_the_true_death_and_stable_point(course, tmp_path):
    _, truth, _ = random_circuits.drawn(1)
    td.Model.from_adata(course).save(tmp_path / "model.json")
    model = td.Model.load(tmp_path / "model.json")
    assert model.caveats == ("Death is measured from a time course.", "Median gap between samples: 35 steps.")
    assert model.time_per_step == 1
    point = truth.fixed_points().iloc[-1]
    found = model.fixed_points().query("stability == 'stable' and A > 0 and B > 0").iloc[0]
    for name in "AB":
        assert model.death.lower[name] < truth.death[name] < model.death.upper[name]
        assert found[f"{name}_lower"] < point[name] < found[f"{name}_upper"]
    assert td.get.summary(course).eval("n_dividing / n_cells")["A"] > 2 * truth.death["A"]  # what rest would assume


def is_no_finding(adata):
    points = td.Model.from_adata(adata).fixed_points()
    return (
        set(points["reason"]) == {"contradicted by the time course"}
        and not td.sim.ode(adata, n_steps=1).obs["supported"].any()
    )


def test_a_death_that_the_times_contradict_is_no_finding(course):
    options = {"patient_key": "patient", "time_key": "time", "time_per_step": 1}
    td.tl.fit(course, **options, death=0.022)
    assert not is_no_finding(course)
    td.tl.fit(course, **options, death=0.08)
    assert is_no_finding(course)
    for durations, is_wrong in (((1, 1), False), ((4, 1), True)):
        td.tl.fit(course, **options, death="dying", durations=durations)
        assert ("measures another death than the one in use: A, B" in caveats(course)) == is_wrong


def test_times_without_a_change_do_not_vouch_for_a_flow_that_drives_images_apart():
    adata = tissue(60)
    adata.obs["dividing"] = drawn(-2.5 + log_count(adata))
    adata.obs["day"] = 20 * (codes(adata, "patient") % 2)
    td.tl.fit(adata, ["A"], degree=1, **TIMED)
    assert is_no_finding(adata)
    assert "shows no net change: A" in caveats(adata)


def test_a_type_that_is_wiped_out_in_many_patients_is_no_finding():
    adata = sampled([(p, day, a, 0 if day and p < "p4" else b) for p, day, a, b in doubling()])
    assert deaths(adata) == pytest.approx(EXPECTED)
    assert "Wiped out in some patients, which the measured death leaves out: B" in caveats(adata)


def test_the_length_of_a_step_is_estimated_and_a_wrong_one_noticed(course):
    course.obs["hours"] = 6 * course.obs["time"]
    td.tl.fit(course, patient_key="patient", time_key="hours")
    step = td.get.summary(course, "time_course").iloc[0]
    assert step["step_lower"] < 6 < step["step_upper"] < 12
    assert "A step is estimated" in caveats(course)
    td.tl.fit(course, patient_key="patient", time_key="hours", time_per_step=1)
    assert "suggest a step of" in caveats(course)


def test_each_group_and_each_resample_measures_its_own_death():
    steady = [(f"s{i}", day, 100, 100) for i in range(6) for day in (0, 5)]
    adata = sampled(doubling(6) + steady)
    adata.obs["arm"] = adata.obs["patient"].str[0]
    deaths(adata)
    td.tl.compare(adata, "arm", target="B", n_steps=10, n_permutations=39, n_resamples=4)
    assert list(td.Model.from_adata(adata, "osdr_arm_p").death.values()) == pytest.approx(EXPECTED)
    assert list(td.Model.from_adata(adata, "osdr_arm_s").death.values()) == pytest.approx([DIVISION] * 2)
    assert td.get.compare(adata)["pvalue"].item() <= 0.05
