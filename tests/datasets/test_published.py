"""The paper's settings on the melanoma cohort, against the output of the authors' package."""

import numpy as np
import pytest

import tissuedyn as td

DIVIDING = {"B": 1038, "Endothelial": 101, "Macrophage": 138, "Stroma": 819, "T": 753, "Tumor": 2942}
# Per model and type: fitted cells, sums of the counts, death, coefficients.
FITS = [
    {
        "T": (
            7538,
            [305322, 77862],
            0.0712390555,
            [-2.70171125, 0.00980993768, 0.0193754213, -0.000136353538, -0.000155358518, -0.000101990819],
        ),
        "B": (
            3384,
            [75060, 291949],
            0.2071513002,
            [-2.78756851, -0.0151357698, 0.0491585914, 0.000282572667, -0.000638009122, -0.000241741215],
        ),
    },
    {
        "Stroma": (
            18085,
            [636476, 93701],
            0.0331213713,
            [-3.22838098, -0.0220198735, 0.0057884637, 0.000247919192, 0.00129980866, -0.000298965718],
        ),
        "Macrophage": (
            6198,
            [94217, 129117],
            0.0141981284,
            [-2.92371443, -0.12961086, -0.0256626021, 0.00145479339, 0.00228969635, -0.000305905781],
        ),
    },
    {
        "Tumor": (
            41688,
            [3118414, 154070, 127540],
            0.0489829207,
            [
                -3.49927222,
                0.0278427514,
                0.0450849733,
                -0.10808344,
                -0.000276226031,
                -0.000860972528,
                0.00237060967,
                -6.91213891e-05,
                -0.00162859143,
                0.00179195674,
            ],
        ),
        "T": (
            7538,
            [153219, 305322, 89928],
            0.0712390555,
            [
                -3.14064222,
                0.0450941705,
                0.0299745079,
                -0.0527191036,
                -0.00046326773,
                -0.000868346873,
                0.00147769003,
                -0.000287637751,
                0.000564514366,
                0.000600454456,
            ],
        ),
        "Macrophage": (
            6198,
            [128291, 90377, 129117],
            0.0141981284,
            [
                -7.60561154,
                0.0768167804,
                0.112776239,
                0.0389634038,
                -0.000346654907,
                -0.00162835481,
                0.000529917414,
                -0.000634824168,
                -0.000979504015,
                0.000161566801,
            ],
        ),
    },
]


@pytest.mark.parametrize("expected", FITS, ids=lambda fit: "-".join(fit))
def test_labels_counts_and_coefficients(melanoma, expected):
    td.tl.call_divisions(melanoma, "MKI67", cluster_key="cell_type", noise=2.5)
    td.tl.neighborhoods(melanoma, "cell_type", library_key="image", um_per_unit=1, tissue="box", edge="exclude")
    td.tl.fit(melanoma, list(expected), transform=None, penalty=0, max_density=None)
    assert melanoma.obs.groupby("cell_type", observed=True)["dividing"].sum().to_dict() == DIVIDING
    result = melanoma.uns["osdr"]
    for name, (n_cells, sums, death, coefficients) in expected.items():
        assert result["summary"].loc[name, "n_cells"] == n_cells
        assert result["summary"].loc[name, "death"] == pytest.approx(death, abs=1e-9)
        assert (
            melanoma.obsm["neighborhood"].loc[melanoma.obs["cell_type"] == name, list(expected)].sum().tolist() == sums
        )
        own = result["coefficients"][result["coefficients"]["cell_type"] == name]
        np.testing.assert_allclose(own["estimate"], coefficients, rtol=1e-6)
