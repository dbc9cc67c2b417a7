"""The melanoma cohort of Moldoveanu et al. 2022."""

import os

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn.datasets._download import fetch, locate
from tissuedyn.datasets._preparation import to_anndata
from tissuedyn.datasets._tables import look_up, read_table

URL = (
    "https://raw.githubusercontent.com/nadeemlab/SPT/853f7f9850015c7dc2619bb67a39c5d442833c00"
    "/data_curation/datasets/moldoveanu/generated_artifacts"
)
SHA256 = {
    "file_manifest.tsv": "692b7c165acc08f1928ad77667209645e0b9e505f0c850361ab48a8f8e8dd968",
    "samples.tsv": "1fdb43447312c39f528766e423b69679a0428618557ddc3bff677402723f85e6",
    "0.csv": "7ccde1f03b024347470ce198d8ec8c0e77f911e6c686803dde4e6209d384bf22",
    "1.csv": "d480a79f0b8ef8596566259bd3435020ea83f18d1fe1cf31dfa4c27ec40da031",
    "2.csv": "91f639d4c7115260b43f3e809122f5b98442e4eb9c17998933fd0fcf9f54539a",
    "3.csv": "2651cc217df3ddc6fae75726ed160ea91982394efeb3eceb827300fe189273ce",
    "4.csv": "540474e5ea35a48900879a6c130a90464699048732b1f7372e52f5544a6965e3",
    "5.csv": "be7b417ff3a280ccf51565e09e7e6106df81b3d27326624e6c152a1edbdfbba3",
    "6.csv": "7583daa33e04e154a090b7e7142cdf9c202b7577753d8edd938df0f93f456717",
    "7.csv": "1e7d99486399d4db51d6e4643d4e82e082d977246830acf000800e7b2022eb69",
    "8.csv": "5c0fa28f398f0ae9f243633a4e70a37518dd290d5bde9a543708ab8c598cc083",
    "9.csv": "d36d7a4f3c72b847f860c510ac66ff7f7ae1f712c2d99bf2483ad10f5b7f2dcd",
    "10.csv": "d5ff6fd333b0f6dfc25a7641bed92cc3c1876192f9fb53371f398c64efac162e",
    "11.csv": "35ccab638f18aaeaf189224b9230962fa5c98246c2545bc93c6771b7c35f1ebc",
    "12.csv": "7c9f1414fa2c13cdcedf8aad348b4c34ab3ad70587e88bb30a4497f98e77dd74",
    "13.csv": "1735ca2d853895a853db65e87b924b3eb41c106a8240d8eda544298d893b0fba",
    "14.csv": "d4b17dec396c36fe54803e1a5f4f21b6d22727b43f7ae2a7984f65c81184d5fe",
    "15.csv": "d21b68ee244a94adb061df642509ae7160de599b9fd0b5f3820f8697ef4f4e8e",
    "16.csv": "d671bada8006e0c8aff048b8af6b0176bb37fe45f65de6315c297454b050ba98",
    "17.csv": "9874164a72484e7a808a69ef0edc5d05ca21c1712f00f31222cf7a05f988eaac",
    "18.csv": "bf323c3f685e49d412bd9dd77e7166c956b3e4d23d90d55ce9dffd71b568bb20",
    "19.csv": "71821cc1b43565becdbc23d3f9249549cdbdaf0bc296b83815fa602b88432fe4",
    "20.csv": "e37e3c8255f3d0fe231b5cb0cd752a831a26176ac5a2dc5cbf633ceffaeb047a",
    "21.csv": "beac7d99929f2878578a15ac0824da41df83f23571c848bac040fa58c42ef573",
    "22.csv": "76e61c26f5bdfe46310a40c0fc69234e797f7a3cb4b2ae85fdec9cd5a5d873f9",
    "23.csv": "57280afcbdc9d3f69e7ffc8bca66e16e5d3e5d52df2aee86837e1f1276ce4b52",
    "24.csv": "222b37e1bdf66c0fc30ffd08c84afc950522fce0c92d4ce8497413e6fec473f1",
    "25.csv": "288561940990de89d0e86027534da2e57cb1f1c192f1aeeea477464423cd32c1",
    "26.csv": "11927b53544b1006ad0fc05e31abe477dd93580cc317bfda90c802be56e39bf4",
    "27.csv": "88fa14a41eedb2e53faef5d21a7ae6165f93fd512e64a73931c6038bfd78f2b6",
    "28.csv": "55fd5fe8f5ec795ca1ddbec58b499aae21e1f0126704b38ea0f709d940d4f9cc",
    "29.csv": "8c40d1f70bc053bbbcf7929123ee99bb2072b21c09ff0a3915383752ec262714",
}
MARKERS = (
    "SMA", "MEK1/2", "MKI67", "CD14", "ERK1/2", "CD16", "CD31", "ICOS", "CD29", "PDL1", "OX40", "CD45", "LAG3", "TIM3",
    "FOXP3", "CD4", "CCR7", "CD68", "VISTA", "CD20", "CD8A", "pMEK1/2", "SOX10", "CTNNB1", "CD45RA", "IGLL5", "CD40",
    "COL1", "CD3", "pERK1/2", "CASP3", "CD45RO", "HLA-DR", "S100", "H3",
)  # fmt: skip


def moldoveanu2022(path: str | os.PathLike[str] | None = None) -> AnnData:
    """Load the melanoma imaging mass cytometry cohort of Moldoveanu et al. 2022.

    It has 112,497 cells and 35 markers, in one image from each of 30 patients treated with checkpoint inhibitors
    (doi:10.1126/sciimmunol.abi5072). The files come from the GitHub repository ``nadeemlab/SPT``, under Apache-2.0
    with the Commons Clause.

    Parameters
    ----------
    path
        A folder or zip archive with ``file_manifest.tsv``, ``samples.tsv`` and the cell tables that the manifest
        lists. By default the files (76 MB) are downloaded once, verified, and kept in
        ``$TISSUEDYN_DATA/moldoveanu2022``, or in the system's cache folder if that variable is unset.

    Returns
    -------
    AnnData
        Untransformed intensities in ``X`` (Ki67 is ``"MKI67"``), positions in micrometres in ``obsm["spatial"]``, and
        the categorical ``obs`` columns ``cell_type``, ``image``, ``patient``, ``response`` (``"Responder"`` or
        ``"Non-responder"``) and ``treatment``.

    Notes
    -----
    The files have no cell types. ``cell_type`` is model-labelled, not the study's annotation, by the first rule that
    holds: B if CD20 > 8; T if CD3 > 2.5; Macrophage if CD68 > 12; Endothelial if CD31 > 4; Tumor if SOX10 > 2.5 or
    S100 > 4; else Stroma. Intensities are means over non-zero pixels, so the noise floor lies at 1-2.

    Examples
    --------
    >>> import tissuedyn as td
    >>> td.datasets.moldoveanu2022().shape  # doctest: +SKIP
    (112497, 35)
    """
    if path is None:
        cached = [fetch("moldoveanu2022", name, f"{URL}/{name}", f"sha256:{sha}") for name, sha in SHA256.items()]
        path = cached[0].parent

    with locate(path, ["file_manifest.tsv", "samples.tsv"]) as (manifest_file, samples_file):
        manifest = read_table(manifest_file, {"File name": str, "Sample ID": str}, gaps=["Sample ID"])
        # The manifest also lists the study's other files, which belong to no sample.
        manifest = manifest.dropna().drop_duplicates()
        if manifest.empty or manifest["Sample ID"].duplicated().any():
            raise ValueError(f"{manifest_file} must list one cell table per 'Sample ID'. Use the published file.")
        samples = read_table(
            samples_file,
            {"Sample ID": str, "Source subject": str, "Assessment": ["Non-responder", "Responder"], "Assay": str},
        )
        clinical = look_up(manifest["Sample ID"], samples, "Sample ID", samples_file)
        absent = manifest["Sample ID"][clinical["Source subject"].isna()].tolist()
        if absent:
            raise ValueError(f"{samples_file} has no row for the samples {absent}. Use the published file.")

    intensities = {f"{marker} Intensity": marker for marker in MARKERS}
    with locate(path, manifest["File name"].tolist()) as files:
        tables = [read_table(file, dict.fromkeys(["XMin", "YMin", *intensities], float)) for file in files]
    cells = pd.concat(tables, ignore_index=True).rename(columns=intensities)

    images = pd.DataFrame(
        {
            "image": manifest["Sample ID"],
            "patient": clinical["Source subject"],
            "response": clinical["Assessment"],
            "treatment": clinical["Assay"].str.replace("(?i)^Response to | therapy$", "", regex=True),
        }
    ).astype("category")
    obs = images.loc[images.index.repeat([len(table) for table in tables])].reset_index(drop=True)
    obs.insert(0, "cell_type", _cell_types(cells))
    return to_anndata(cells[list(MARKERS)], cells[["XMin", "YMin"]], obs)


def _cell_types(cells: pd.DataFrame) -> pd.Categorical:
    rules = {
        "B": cells["CD20"] > 8,
        "T": cells["CD3"] > 2.5,
        "Macrophage": cells["CD68"] > 12,
        "Endothelial": cells["CD31"] > 4,
        "Tumor": (cells["SOX10"] > 2.5) | (cells["S100"] > 4),
    }
    codes = np.select(list(rules.values()), list(range(len(rules))), default=len(rules))
    return pd.Categorical.from_codes(codes, [*rules, "Stroma"])
