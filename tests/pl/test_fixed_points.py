"""pl.fixed_points."""

from pl.plots import A, analysed, matrix_values, noise, notes, rows

import tissuedyn as td


def test_fixed_points_puts_findings_first_and_gives_reasons():
    ax = td.pl.fixed_points(td.datasets.circuit("exclusion"))
    assert rows(ax) == ["Stable"] * 3 + ["Semi-stable"] * 2
    assert sorted(matrix_values(ax)[:3].round(2).tolist()) == [[0, 0], [0, 6], [6, 0]]
    assert all("unsupported: no neighbourhood effect" in row for row in rows(td.pl.fixed_points(noise())))


def test_a_section_has_its_own_bootstrap_frequencies():
    ax = td.pl.fixed_points(analysed(), hold={A: 30})
    assert rows(ax)[0] == "Stable, in 100% of resamples"
    assert f"{A} 30" in notes(ax)
