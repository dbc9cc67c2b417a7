"""pl.patient_table."""

import numpy as np
from pl.plots import B, analysed, legend, logs, noise, stored

import tissuedyn as td


def test_patient_table():
    (ax,), table = td.pl.patient_table(analysed(), B), stored("patient_table")
    table = table[table["attractor"] == table["attractor"].mode()[0]]
    density, change = table.filter(like="$").iloc[:, :2].to_numpy().T
    np.testing.assert_allclose(ax.collections[0].get_offsets().T, [logs(density), change])


def test_patient_table_of_noise_is_marked():
    adata = noise().copy()
    td.tl.patient_table(adata)
    ax = td.pl.patient_table(adata, B)[0]
    ends = [entry for entry in legend(ax) if entry.startswith(("Ends at", "All types"))]
    assert ends
    assert all("unsupported" in entry for entry in ends)
    assert ax.get_ylim()[1] >= 0.5
