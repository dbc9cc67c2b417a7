"""Infer the dynamics of a synthetic cohort, print its fixed points and write its phase portrait."""

import tissuedyn as td

adata = td.datasets.demo()
td.tl.call_divisions(adata, "Ki67", cluster_key="cell_type")
td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1)
td.tl.fit(adata, ["Fibroblast", "Macrophage"], patient_key="patient")
td.tl.fixed_points(adata)

print("Fixed points, in cells per neighbourhood:")
print(td.get.fixed_points(adata).drop(columns="eigenvalue_imag").round(3).to_string())

td.pl.phase_portrait(adata).figure.savefig("portrait.png", dpi=150)
print("Wrote portrait.png")
