"""Read text as labels, which stay as they were written but for the spaces around them."""

import unicodedata
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tissuedyn._data.checks import MAX_TYPES, listing, warn
from tissuedyn._data.read.tables.numbers import MISSING, odd_one_out


def as_labels(values: pa.ChunkedArray) -> Any:
    """Read categories; or booleans, if all are true or false; or plain text, if no two cells share a label."""
    has_categories = pa.types.is_dictionary(values.type)
    encoded = values.dictionary_encode().combine_chunks()
    tidied = _tidy(encoded.dictionary).dictionary_encode()
    names = tidied.dictionary
    codes = np.asarray(tidied.indices.take(encoded.indices).fill_null(-1))
    is_complete = codes.min(initial=0) >= 0
    if not len(names):
        return np.full(len(codes), np.nan)
    if not has_categories:
        truth = pc.utf8_lower(names[:3]).to_pylist()
        if len(names) <= 2 and set(truth) <= {"true", "false"}:
            is_true = np.array([text == "true" for text in truth])[codes]
            return is_true if is_complete else pd.arrays.BooleanArray(is_true, codes < 0)
        order = np.asarray(pc.sort_indices(names))
        names, codes = names.take(order), np.append(np.argsort(order), -1)[codes]
    texts = names.to_numpy(zero_copy_only=False)
    if is_complete and len(texts) == len(codes) > MAX_TYPES:
        return texts[codes]
    is_ordered = has_categories and values.type.ordered
    return pd.Categorical.from_codes(codes, pd.Index(texts, dtype=object), ordered=is_ordered, validate=False)


def _tidy(names: pa.Array) -> pa.Array:
    """Drop what cannot be seen, which would part labels that look the same."""
    names = pc.replace_substring(names, "\0", "")  # h5ad cannot hold it
    if not pc.all(pc.string_is_ascii(names), min_count=0).as_py():
        texts = (text and unicodedata.normalize("NFC", text).replace("\u00a0", " ") for text in names.to_pylist())
        names = pa.array(texts, pa.string())
    names = pc.replace_substring_regex(names, r'^ +"(.*)"$', r"\1")  # quoted after a comma and a space
    names = pc.utf8_trim_whitespace(names)
    return pc.if_else(pc.is_in(names, pa.array(MISSING)), None, names)


def report_doubts(header: str, values: Any, decimal: str | None) -> None:
    """Point out labels that may be meant as numbers, or as one label that was typed in two ways."""
    if values.dtype.kind != "O":
        return
    names = values.categories if isinstance(values, pd.Categorical) else pd.Index(values, dtype=object)
    if (odd := odd_one_out(pa.array(names, pa.string()), decimal)) is not None:
        warn(
            f"The column {header!r} is read as text, because {odd[:60]!r} is no number like 1234{decimal or '.'}5. "
            "If it holds measurements, correct that value."
        )
        return
    if len(names) > MAX_TYPES:
        return
    twins = names[names.str.normalize("NFKC").str.casefold().str.rstrip(".").duplicated(keep=False)]
    if len(twins):
        warn(
            f"The column {header!r} has labels that differ only in letter case or a period: {listing(twins, 6)}. "
            "They are kept apart. If they mean the same, spell them alike."
        )
