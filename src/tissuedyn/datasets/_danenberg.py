"""The breast cancer cohort of Danenberg et al. 2022, prepared as in the OSDR paper."""

import os
from itertools import chain
from pathlib import Path

import pandas as pd
from anndata import AnnData

from tissuedyn._core.labels.background import background_of
from tissuedyn.datasets import _preparation, _tables
from tissuedyn.datasets._download import File, fetch, locate

ARCHIVE = "MBTMEStrPublicProcessedDataCode.zip"
URL = f"https://zenodo.org/record/7324285/files/{ARCHIVE}"
CHECKSUM = "md5:f69910a57b0ea4957db12e18aa064263"
MEMBERS = ("MBTMEIMCPublic/SingleCells.csv", "MBTMEIMCPublic/IMCClinical.csv")

MARKERS = (
    "Histone H3", "SMA", "CK5", "CD38", "HLA-DR", "CK8-18", "CD15", "FSP1", "CD163", "ICOS", "OX40", "CD68",
    "HER2 (3B5)", "CD3", "Podoplanin", "CD11c", "PD-1", "GITR", "CD16", "HER2 (D8F12)", "CD45RA", "B2M", "CD45RO",
    "FOXP3", "CD20", "ER", "CD8", "CD57", "Ki-67", "PDGFRB", "Caveolin-1", "CD4", "CD31-vWF", "CXCL12", "HLA-ABC",
    "panCK", "c-Caspase3", "DNA1", "DNA2",
)  # fmt: skip
FIBROBLAST_STATES = {
    "resting": ("Fibroblasts", "Fibroblasts FSP1^{+}"),
    "CAF": ("Myofibroblasts", "Myofibroblasts PDPN^{+}"),
}
T_SUBTYPES = {"CD4": ("CD4^{+} T cells", "CD4^{+} T cells & APCs"), "CD8": ("CD8^{+} T cells",)}
TYPES = {
    "Fibroblast": tuple(chain(*FIBROBLAST_STATES.values())),
    "Macrophage": ("Macrophages", "Macrophages & granulocytes"),
    "Tumor": (
        "CK^{med}ER^{lo}", "CK^{+} CXCL12^{+}", "CK8-18^{hi}ER^{lo}", "CK8-18^{+} ER^{hi}", "CK^{lo}ER^{lo}",
        "CK8-18^{hi}CXCL12^{hi}", "CK^{lo}ER^{med}",
    ),
    "Endothelial": ("Endothelial",),
    "T": tuple(chain(*T_SUBTYPES.values())),
    "B": ("B cells",),
}  # fmt: skip
REASSIGNED = ("Ki67^{+}",)
DROPPED = (
    "ER^{hi}CXCL12^{+}", "CD15^{+}", "MHC I & II^{hi}", "T_{Reg} & T_{Ex}", "CD57^{+}", "Ep Ki67^{+}",
    "CD38^{+} lymphocytes", "HER2^{+}", "Basal", "Granulocytes", "MHC I^{hi}CD57^{+}", "Ep CD57^{+}",
    "MHC^{hi}CD15^{+}",
)  # fmt: skip
OUTLIERS = ("MB-0340", "MB-0222", "MB-0620")


def danenberg2022(
    path: str | os.PathLike[str] | None = None, *, survival: str | os.PathLike[str] | None = None
) -> AnnData:
    """Load the METABRIC breast cancer cohort of Danenberg et al. 2022, prepared as in the OSDR paper.

    Each cell of the ``Ki67^{+}`` phenotype gets the phenotype whose mean profile correlates best with its own. The
    phenotypes are mapped to six types and the rest dropped. Divisions are then called per type, with a noise level of
    0.5, and last the paper's three outlying patients are dropped.

    Parameters
    ----------
    path
        The zip archive of Zenodo record 7324285, or a folder that holds its ``SingleCells.csv`` and
        ``IMCClinical.csv``. By default the archive (911 MB) is downloaded once, verified, and kept in
        ``$TISSUEDYN_DATA/danenberg2022``, or in the system's cache folder if that variable is unset.
    survival
        cBioPortal's clinical table of the ``brca_metabric`` study, for overall survival: the table from the study's
        page, or ``data_clinical_patient.txt`` from its archive.

    Returns
    -------
    AnnData
        Untransformed intensities in ``X`` (Ki67 is ``"Ki-67"``), positions in micrometres in ``obsm["spatial"]``, each
        type's cutoff in ``uns["ki67_cutoffs"]``, and in ``obs``:

        - ``cell_type``, ``phenotype`` (after the reassignment), ``image``, ``patient`` and ``dividing``;
        - ``t_subtype`` (CD4, CD8), ``t_state`` (PD1-, PD1+) and ``fibroblast_state`` (resting, CAF), missing for the
          other types;
        - the columns of ``IMCClinical.csv``: ``yearsToStatus`` and ``DeathBreast`` as numbers, the rest categorical;
        - with `survival`, ``os_months`` and ``os_event`` (1 for a death, 0 if censored).

        Clinical values are missing for patients whom a table does not list.

    Notes
    -----
    The states are our reading of OSDR2.0, which lists no labels. CAFs are the two myofibroblast phenotypes. T cells
    are called PD1+ by the rule for divisions, with a noise level estimated from the six types' PD-1 intensities.

    Examples
    --------
    >>> import tissuedyn as td
    >>> adata = td.datasets.danenberg2022(survival="brca_metabric_clinical_data.tsv")  # doctest: +SKIP
    >>> td.tl.neighborhoods(adata, "cell_type", library_key="image", um_per_unit=1, tissue="box")  # doctest: +SKIP
    """
    # The small tables come first, so that a mistake in one does not cost the download or the long read.
    clinical: list[tuple[pd.DataFrame, str, File]] = []  # each table, its column of patients, and its file
    if survival is not None:
        survival_file = Path(survival).expanduser()
        clinical.append((_read_survival(survival_file), "Patient ID", survival_file))
    if path is None:
        path = fetch("danenberg2022", ARCHIVE, URL, CHECKSUM, progress=True)
    with locate(path, MEMBERS) as (cells_file, clinical_file):
        clinical.insert(0, (_read_clinical(clinical_file), "metabric_id", clinical_file))
        cells = _tables.read_table(
            cells_file,
            {
                "metabric_id": str,
                "cellPhenotype": [*chain(*TYPES.values()), *REASSIGNED, *DROPPED],
                **dict.fromkeys(["ImageNumber", *_preparation.POSITION, *MARKERS], float),
            },
        )

    lineage = [marker for marker in MARKERS if marker not in ("Ki-67", "c-Caspase3", "DNA1", "DNA2")]
    phenotype = _preparation.reassign(cells["cellPhenotype"], cells[lineage], REASSIGNED)
    cell_type = _preparation.classify(phenotype, TYPES)
    dividing, cutoffs = _preparation.call_positive(cells["Ki-67"], cell_type, noise=0.5)
    obs = pd.DataFrame(
        {
            "cell_type": cell_type,
            "phenotype": phenotype,
            "image": _preparation.image_names(cells["ImageNumber"]),
            "patient": cells["metabric_id"].cat.rename_categories(str.upper),
            "dividing": dividing,
            "t_subtype": _preparation.classify(phenotype, T_SUBTYPES),
            "t_state": _t_states(cells["PD-1"], cell_type),
            "fibroblast_state": _preparation.classify(phenotype, FIBROBLAST_STATES),
        }
    )
    obs = obs[cell_type.notna() & ~obs["patient"].isin(OUTLIERS)]
    per_patient = [_tables.look_up(obs["patient"], table, key, file) for table, key, file in clinical]
    obs = pd.concat([obs, *per_patient], axis=1)
    adata = _preparation.to_anndata(cells[list(MARKERS)], cells[_preparation.POSITION], obs)
    adata.uns["ki67_cutoffs"] = cutoffs
    return adata


def _t_states(pd1: pd.Series, cell_type: pd.Series) -> pd.Series:
    """Call each T cell PD1- or PD1+; other cells get no state."""
    is_t = cell_type == "T"
    noise = background_of(pd1[cell_type.notna()].to_numpy(float)).noise if is_t.any() else 0.0
    positive, _ = _preparation.call_positive(pd1, cell_type, noise)
    codes = positive.astype(int).where(is_t, -1)
    return pd.Series(pd.Categorical.from_codes(codes, ["PD1-", "PD1+"]), index=pd1.index)


def _read_clinical(file: File) -> pd.DataFrame:
    died = {"0": 0.0, "1": 1.0, "FALSE": 0.0, "TRUE": 1.0}
    columns: dict[str, _tables.Kind] = {
        **dict.fromkeys(["ERStatus", "LymphNodesOrdinal", "sizeOrdinal", "Grade", "ERBB2_pos"], str),
        **dict.fromkeys(["isValidation", "PAM50", "IntClust"], str),
        "yearsToStatus": float,
        "DeathBreast": list(died),
    }
    table = _tables.read_table(file, {"metabric_id": str, **columns}, gaps=columns)
    return table.assign(DeathBreast=table["DeathBreast"].map(died, na_action="ignore").astype(float))


def _read_survival(file: File) -> pd.DataFrame:
    months, status = "Overall Survival (Months)", "Overall Survival Status"
    died = {"0:LIVING": 0.0, "1:DECEASED": 1.0, "LIVING": 0.0, "DECEASED": 1.0, "0": 0.0, "1": 1.0}
    table = _tables.read_table(
        file,
        {"Patient ID": str, months: float, status: list(died)},
        gaps=[months, status],
        aliases={"OS_MONTHS": months, "OS_STATUS": status},
    )
    events = table[status].map(died, na_action="ignore").astype(float)
    return table[["Patient ID"]].assign(os_months=table[months], os_event=events)
