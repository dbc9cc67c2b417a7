"""Turn a published cohort's tables into AnnData."""

import csv
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from tissuedyn._core.labels.cutoffs import cutoffs
from tissuedyn.datasets._download import File

# What a column holds: numbers (`float`), any text (`str`), or one of the values listed.
Kind = type[float] | type[str] | Sequence[str]

POSITION = ["Location_Center_X", "Location_Center_Y"]
_HEAD_LINES = 100
# "1,234" alone is no evidence of a decimal comma: it may be a thousands separator.
_DECIMAL_COMMA = re.compile(r"-?(?![1-9]\d{0,2},\d{3}$)\d+,\d+([eE][-+]?\d+)?")


def read_table(
    file: File, columns: Mapping[str, Kind], *, gaps: Collection[str] = (), aliases: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """Read `columns` of a delimited table as floats and categoricals, indexed by line number.

    Only the columns in `gaps` may have missing values. `aliases` maps other spellings of a column to its name.
    """
    try:
        table = _parse(file, columns, aliases or {})
    except UnicodeDecodeError as error:
        raise ValueError(f"{file} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except (csv.Error, pd.errors.ParserError) as error:
        raise ValueError(f"{file} is not a well-formed table ({error}). Restore the published file.") from error
    for name, kind in columns.items():
        if kind is not float:
            table[name] = _categorical(table[name], kind, file)
        elif np.isinf(table[name]).any():
            raise ValueError(f"{file}, line {np.isinf(table[name]).idxmax()}: {name!r} is infinite. Correct it.")
    missing = table.isna()
    empty = missing.all(axis=1)
    if empty.all():
        raise ValueError(f"{file} has no rows below its header. Restore the published file.")
    for name in columns:
        if name not in gaps and (lacking := missing[name] & ~empty).any():
            raise ValueError(
                f"{file}, line {lacking.idxmax()}: {name!r} has no value. "
                "Fill it in or delete the line; if the file was cut short, get it again."
            )
    return table[~empty] if empty.any() else table


def _parse(file: File, columns: Mapping[str, Kind], aliases: Mapping[str, str]) -> pd.DataFrame:
    with file.open(encoding="utf-8-sig") as stream:
        head = list(islice(stream, _HEAD_LINES))
    line, separator, header = _find_header(head, list(columns), aliases, file)
    rows = list(csv.reader(head[line:], delimiter=separator, skipinitialspace=True))
    if not rows:
        return pd.DataFrame(columns=list(columns), dtype=float)
    for number, row in enumerate(rows, line + 1):
        if any(field.strip() for field in row[len(header) :]):
            raise ValueError(
                f"{file}, line {number}: {len(row)} fields under a header of {len(header)}. "
                f"Name every column, and put values that contain {separator!r} in quotes."
            )
    names = {position: name for position, name in enumerate(header) if name}
    numeric = [position for position, name in names.items() if columns[name] is float]
    comma = any(_DECIMAL_COMMA.fullmatch(row[i].strip()) for row in rows for i in numeric if i < len(row))
    decimal = "," if comma else "."

    def read(dtype: Any) -> pd.DataFrame:
        with file.open(encoding="utf-8-sig") as stream:
            for _ in range(line - 1):
                stream.readline()
            table = pd.read_csv(
                stream,
                sep=separator,
                decimal=decimal,
                header=0,
                names=range(len(header)),
                index_col=False,
                usecols=list(names),
                dtype=dtype,
                skipinitialspace=True,
                skip_blank_lines=False,  # Keeps the index in step with the lines.
                na_values=["[Not Available]"],  # cBioPortal's spelling.
            )
        table.index += line + 1
        return table.rename(columns=names)[list(columns)]

    try:
        return read({position: float if position in numeric else object for position in names})
    except ValueError:
        # pandas does not say where a number is malformed.
        text = read(object)
        for name in (names[position] for position in numeric):
            values = text[name].dropna().astype(str)
            plain = values.str.translate(str.maketrans(",.", ".,")) if comma else values
            if (bad := pd.to_numeric(plain, errors="coerce").isna()).any():
                raise ValueError(
                    f"{file}, line {bad.idxmax()}: {name!r} is {values[bad].iloc[0]!r}, which is not a plain number. "
                    f"Write numbers like 1234{decimal}5 throughout, without units or thousands separators."
                ) from None
        raise


def _find_header(
    head: list[str], columns: list[str], aliases: Mapping[str, str], file: File
) -> tuple[int, str, list[str | None]]:
    """Return the line number and separator that name the most columns, and each field's column (None if unused)."""

    def key(name: str) -> str:
        # R rewrites "Ki-67" as "Ki.67", and cBioPortal "Patient ID" as "PATIENT_ID".
        return re.sub(r"[\W_]", "", name).casefold()

    known = {key(spelling): name for spelling, name in [*zip(columns, columns, strict=True), *aliases.items()]}
    best: tuple[int, str, list[str | None]] = (0, ",", [])
    missing = columns
    for line, text in enumerate(head, 1):
        for separator in ",\t;|":
            fields = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
            header = [known.get(key(field)) for field in fields]
            absent = [name for name in columns if name not in header]
            if len(absent) < len(missing):
                best, missing = (line, separator, header), absent
        if not missing:
            break
    if missing:
        raise ValueError(
            f"{file} lacks the columns {missing}. Use the published table with its column names, "
            "as text separated by commas, tabs or semicolons."
        )
    if repeated := [name for name in columns if best[2].count(name) > 1]:
        raise ValueError(f"{file} has the columns {repeated} more than once. Keep one of each.")
    return best


def _tidy(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    # pandas saves an integer column that has gaps as 1.0, 2.0 and so on.
    return re.sub(r"^(\d+)[.,]0$", r"\1", text)


def _fold(text: str) -> str:
    return _tidy(text).replace(" ", "").casefold()


def _categorical(values: pd.Series, kind: Kind, file: File) -> pd.Categorical:
    """Merge the spellings that differ only in letter case or spaces."""
    codes, found = pd.factorize(values)
    if isinstance(kind, type):
        spelling = {_fold(text): _tidy(text) for text in found[::-1] if text.strip()}
        kind = sorted(spelling.values())
    code_of = {"": -1} | {_fold(text): code for code, text in enumerate(kind)}
    if unknown := [text for text in found if _fold(text) not in code_of]:
        raise ValueError(
            f"{file}, line {values.isin(unknown).idxmax()}: unknown {values.name} {unknown[0]!r}. "
            f"Change it to one of {list(kind)}, or use the published file."
        )
    # The appended -1 is where the missing values' code points.
    return pd.Categorical.from_codes(np.array([*(code_of[_fold(text)] for text in found), -1])[codes], list(kind))


def look_up(keys: pd.Series, table: pd.DataFrame, key: str, file: File) -> pd.DataFrame:
    """Return the table's values for each of the categorical `keys`, missing where it has none."""
    groups = table.drop(columns=key).groupby(table[key].astype(str).map(_fold))
    for name, counts in groups.nunique().items():
        if counts.max() > 1:
            lines = groups.groups[counts.idxmax()]
            raise ValueError(
                f"{file}, lines {lines.tolist()}: {table.at[lines[0], key]!r} has conflicting values of {name!r}. "
                "Make them agree."
            )
    rows = groups.first()
    wanted = keys.cat.categories.map(_fold)
    if not wanted.isin(rows.index).any():
        raise ValueError(
            f"No {key} in {file} matches the cells: it has {table[key].iloc[0]!r} where they have {keys.iloc[0]!r}. "
            "Use the table of the same cohort."
        )
    return rows.reindex(wanted).iloc[keys.cat.codes].set_axis(keys.index)


def reassign(phenotypes: pd.Series, profiles: pd.DataFrame, sources: Sequence[str]) -> pd.Series:
    """Give each cell of the `sources` the other phenotype whose mean profile correlates best with its own.

    The sources are taken in order, and cells that have moved count towards the later means. A cell with a flat
    profile correlates with nothing and gets no phenotype.
    """
    phenotypes = phenotypes.copy()
    for source in sources:
        moving = phenotypes == source
        means = profiles.groupby(phenotypes, observed=True).mean()
        means = means[~means.index.isin(sources) & (means.max(axis=1) > means.min(axis=1))]
        phenotypes[moving] = np.nan
        if means.empty:
            continue
        targets = means.to_numpy() - means.to_numpy().mean(axis=1, keepdims=True)
        targets /= np.linalg.norm(targets, axis=1, keepdims=True)
        cells = profiles[moving]
        cells = cells[cells.max(axis=1) > cells.min(axis=1)]
        # A cell's own mean and scale do not change which of these centred unit vectors wins.
        phenotypes.loc[cells.index] = means.index[(cells.to_numpy() @ targets.T).argmax(axis=1)].to_numpy()
    return phenotypes


def classify(phenotypes: pd.Series, classes: Mapping[str, Sequence[str]]) -> pd.Series:
    """Return the class that lists each cell's phenotype, missing where none does."""
    code_of = {phenotype: code for code, members in enumerate(classes.values()) for phenotype in members}
    codes = np.array([*(code_of.get(phenotype, -1) for phenotype in phenotypes.cat.categories), -1])
    return pd.Series(pd.Categorical.from_codes(codes[phenotypes.cat.codes], list(classes)), index=phenotypes.index)


def call_positive(values: pd.Series, groups: pd.Series, noise: float) -> tuple[pd.Series, pd.DataFrame]:
    """Return which cells exceed their group's cutoff by the papers' rule, and the cutoffs."""
    codes = groups.cat.codes.to_numpy(np.intp)
    limits = cutoffs(values.to_numpy(), codes, len(groups.cat.categories), noise, 0.5)
    return (values > limits[codes]) & (codes >= 0), pd.DataFrame({"cutoff": limits}, index=groups.cat.categories)


def image_names(numbers: pd.Series) -> pd.Series:
    """Name the images by their numbers, in numeric order."""
    return numbers.astype("category").cat.rename_categories(lambda number: f"{number:.15g}")


def to_anndata(intensities: pd.DataFrame, positions: pd.DataFrame, obs: pd.DataFrame) -> AnnData:
    """Assemble the cells that are in `obs`."""
    if obs.empty:
        raise ValueError("No cell is left after the paper's exclusions. Use the cohort's whole cell table.")
    rows = intensities.index.get_indexer(obs.index)
    obs = obs.set_axis(pd.RangeIndex(len(obs)).astype(str))
    for name in obs.select_dtypes("category"):
        obs[name] = obs[name].cat.remove_unused_categories()
    return AnnData(
        np.ascontiguousarray(intensities.to_numpy()[rows]),
        obs=obs,
        var=pd.DataFrame(index=intensities.columns),
        obsm={"spatial": np.ascontiguousarray(positions.to_numpy()[rows])},
    )
