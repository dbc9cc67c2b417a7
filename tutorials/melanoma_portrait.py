"""Draw the portrait of tumour and T cells in the melanoma cohort of Moldoveanu et al. 2022.

Run `python tutorials/melanoma_portrait.py [FOLDER]`. Without a folder, the cohort's files are downloaded once.
The cell types are the loader's, which are model-labelled.
"""

import argparse

import tissuedyn as td

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", help="a folder with the cohort's files")

adata = td.datasets.moldoveanu2022(parser.parse_args().folder)
td.tl.call_divisions(adata, "MKI67", cluster_key="cell_type")
td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1)
td.tl.fit(adata, ["Tumor", "T"], patient_key="patient")
td.tl.fixed_points(adata)

print(td.get.summary(adata)[["n_cells", "n_dividing", "heldout_gain", "pvalue", "status"]].round(3).to_string())
print("\nFixed points, in cells per neighbourhood:")
print(td.get.fixed_points(adata)[["Tumor", "T", "stability", "supported", "reason"]].round(1).to_string())

td.pl.phase_portrait(adata).figure.savefig("melanoma_portrait.png", dpi=150)
print("Wrote melanoma_portrait.png")
