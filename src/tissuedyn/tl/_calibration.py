"""Set predicted rates against those of held-out patients."""

from tissuedyn._analyses import heldout
from tissuedyn._data import checks
from tissuedyn._data.read.containers import Data, writable
from tissuedyn._data.results.stored_fit import StoredFit
from tissuedyn._data.store.lineage import seeded
from tissuedyn.tl._docs import analysis_docs


@analysis_docs
def calibration(
    data: Data,
    *,
    bin_size: int | None = None,
    key: str = "osdr",
    table_key: str | None = None,
    rng: checks.Seed = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> "Data | None":
    """Set predicted against observed division, death and state shares, in bins, on held-out patients.

    Each cell is predicted by a model that was refitted, with the fit's penalty, without a tenth of the patients.
    The ten models are scaled to one overall rate, so that the bins sort cells by their neighbourhoods alone. Unless
    the fit is pooled, cells are compared within their own image, and both rates are those of an average image.

    Parameters
    ----------
    {fitted}
    bin_size
        Cells per bin; by default there are up to twelve bins with 25 events or more.
    {key}
    {table_key}
    {rng}
    {n_jobs}
    {copy}

    Returns
    -------
    Writes ``uns[key]["calibration"]``, a row per bin: ``rate`` (``"division"``, ``"death"`` or ``"state"``),
    ``cell_type`` (or state), ``n_cells``, ``predicted``, ``observed``, its standard ``error`` across patients,
    and what ``shuffled`` labels give.

    :func:`tissuedyn.get.calibration` reads the result.

    Examples
    --------
    >>> td.tl.calibration(adata)
    >>> bins = td.get.calibration(adata)
    >>> bool(bins["predicted"].corr(bins["observed"]) > 0.8)
    True
    """
    data, adata = writable(data, table_key, copy=copy)
    bin_size = None if bin_size is None else checks.whole_number(bin_size, "bin_size")
    generator, seed = seeded(rng)
    stored = StoredFit.read(adata, key)
    stored.store(
        "calibration", heldout.calibration(stored, bin_size, generator, n_jobs), {"bin_size": bin_size}, seed=seed
    )
    return data if copy else None
