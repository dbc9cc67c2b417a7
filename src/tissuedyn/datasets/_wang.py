"""The NeoTRIP breast cancer cohort of Wang et al. 2023, prepared as in the OSDR papers."""

import os
from itertools import chain

import pandas as pd
from anndata import AnnData

from tissuedyn.datasets import _preparation, _tables
from tissuedyn.datasets._download import locate

MEMBERS = ("NTPublic/data/derived/cells.csv", "NTPublic/data/derived/clinical.csv")

MARKERS = (
    "H3", "CD163", "CD20", "PD-L1 (SP142)", "CD56", "Helios", "CD8", "OX40", "CD11c", "CD3", "GATA3", "SMA", "TOX",
    "T-bet", "PD-1", "IDO", "AR", "FOXP3", "PD-L1 (73-10)", "ICOS", "Ki67", "CD4", "CK5/14", "TCF1", "PDGFRB", "CD31",
    "GZMB", "PDPN", "HLA-ABC", "c-PARP", "panCK", "CD79a", "DNA1", "CK8/18", "DNA2", "Carboplatin", "Vimentin",
    "Calponin", "Caveolin-1", "CD15", "MPO", "HLA-DR", "CD68", "pH2AX", "CD45", "CA9",
)  # fmt: skip
FIBROBLAST_STATES = {"resting": ("Fibroblasts",), "CAF": ("Myofibroblasts", "PDPN^+Stromal")}
T_SUBTYPES = {
    "CD4": ("CD4^+TCF1^+T", "CD4^+PD1^+T"),
    "CD8": ("CD8^+T", "CD8^+TCF1^+T", "CD8^+PD1^+T_{Ex}", "CD8^+GZMB^+T"),
}
T_STATES = {
    "PD1-": ("CD4^+TCF1^+T", "CD8^+T", "CD8^+TCF1^+T", "CD8^+GZMB^+T"),
    "PD1+": ("CD4^+PD1^+T", "CD8^+PD1^+T_{Ex}"),
}
TYPES = {
    "Fibroblast": tuple(chain(*FIBROBLAST_STATES.values())),
    "Macrophage": ("M2 Mac",),
    "Tumor": (
        "CK8/18^{med}", "CK^{hi}GATA3^{+}", "CK^{lo}GATA3^{+}", "panCK^{med}", "AR^{+}LAR", "TCF1^{+}", "MHC I&II^{hi}",
        "Helios^{+}", "PD-L1^{+}GZMB^{+}", "CA9^{+}Hypoxia", "pH2AX^{+}DSB", "Apoptosis", "PD-L1^{+}IDO^{+}",
        "Vimentin^{+}EMT", "Basal",
    ),
    "Endothelial": ("Endothelial",),
    "T": tuple(chain(*T_SUBTYPES.values())),
    "B": ("CD20^+B",),
}  # fmt: skip
REASSIGNED = ("CA9^+", "PD-L1^+IDO^+APCs", "PD-L1^+APCs")
DROPPED = ("CD15^{+}", "CD56^{+}NE", "Treg", "DCs", "CD56^+NK", "CD79a^+Plasma", "Neutrophils")
OUTLIERS = (64, 720, 801, 1090, 1167, 1725)


def wang2023(path: str | os.PathLike[str]) -> AnnData:
    """Load the NeoTRIP triple-negative breast cancer cohort of Wang et al. 2023, prepared as in the OSDR papers.

    Each cell of the ``CA9^+``, ``PD-L1^+IDO^+APCs`` and ``PD-L1^+APCs`` phenotypes, in that order, gets the phenotype
    whose mean profile correlates best with its own. The phenotypes are mapped to six types and the rest dropped.
    Divisions are then called per phenotype, over all phases, with a noise level of 0.0002, and last the paper's six
    outlying images are dropped.

    Parameters
    ----------
    path
        A folder or zip archive that holds ``cells.csv`` and ``clinical.csv`` of Zenodo record 7990870. Access to the
        record is on application, so nothing is downloaded.

    Returns
    -------
    AnnData
        Untransformed intensities in ``X``, positions in micrometres in ``obsm["spatial"]``, each phenotype's cutoff in
        ``uns["ki67_cutoffs"]``, and in ``obs``:

        - ``cell_type``, ``phenotype`` (after the reassignment), ``image``, ``patient`` and ``dividing``;
        - ``t_subtype`` (CD4, CD8), ``t_state`` (PD1-, PD1+) and ``fibroblast_state`` (resting, CAF), missing for the
          other types;
        - ``phase``: Baseline, On-treatment or Post-treatment;
        - ``arm`` (C for chemotherapy, C&I with immunotherapy) and ``response`` (pCR for a pathological complete
          response, RD for residual disease), missing for patients whom ``clinical.csv`` does not list.

    Notes
    -----
    The states are our reading of OSDR2.0, which lists no labels. PD1+ T cells are the two ``PD1^+`` phenotypes, and
    CAFs are ``Myofibroblasts`` and ``PDPN^+Stromal``.

    Examples
    --------
    >>> import tissuedyn as td
    >>> adata = td.datasets.wang2023("NTPublic")  # doctest: +SKIP
    >>> on_treatment = adata[adata.obs["phase"] == "On-treatment"].copy()  # doctest: +SKIP
    """
    with locate(path, MEMBERS) as (cells_file, clinical_file):
        clinical = _tables.read_table(
            clinical_file, {"PatientID": str, "Arm": ["C", "C&I"], "pCR": ["pCR", "RD"]}, gaps=["Arm", "pCR"]
        )
        cells = _tables.read_table(
            cells_file,
            {
                "PatientID": str,
                "BiopsyPhase": ["Baseline", "On-treatment", "Post-treatment"],
                "Label": [*chain(*TYPES.values()), *REASSIGNED, *DROPPED],
                **dict.fromkeys(["ImageNumber", *_preparation.POSITION, *MARKERS], float),
            },
        )
    outcome = _tables.look_up(cells["PatientID"], clinical, "PatientID", clinical_file)

    lineage = [marker for marker in MARKERS if marker not in ("CA9", "PD-L1 (SP142)", "PD-L1 (73-10)", "Ki67")]
    phenotype = _preparation.reassign(cells["Label"], cells[lineage], REASSIGNED)
    phenotype = phenotype.cat.remove_categories([*REASSIGNED, *DROPPED])
    dividing, cutoffs = _preparation.call_positive(cells["Ki67"], phenotype, noise=0.0002)
    obs = pd.DataFrame(
        {
            "cell_type": _preparation.classify(phenotype, TYPES),
            "phenotype": phenotype,
            "image": _preparation.image_names(cells["ImageNumber"]),
            "patient": cells["PatientID"],
            "dividing": dividing,
            "t_subtype": _preparation.classify(phenotype, T_SUBTYPES),
            "t_state": _preparation.classify(phenotype, T_STATES),
            "fibroblast_state": _preparation.classify(phenotype, FIBROBLAST_STATES),
            "phase": cells["BiopsyPhase"],
            "arm": outcome["Arm"],
            "response": outcome["pCR"],
        }
    )
    obs = obs[phenotype.notna() & ~cells["ImageNumber"].isin(OUTLIERS)]
    adata = _preparation.to_anndata(cells[list(MARKERS)], cells[_preparation.POSITION], obs)
    adata.uns["ki67_cutoffs"] = cutoffs
    return adata
