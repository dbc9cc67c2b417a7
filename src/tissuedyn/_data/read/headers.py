"""Names of columns: as a file spells them, as a user types them, and as h5ad and zarr can hold them."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any
from zlib import crc32

from tissuedyn._data.checks import listing, require_known

SEPARATORS = ",\t;|"
"""What may stand between the fields of a row."""

_UNSAFE = re.compile(
    r"""
    [/\\\x00-\x1f]       # a path's separator, or a control character
    | %(?=[0-9A-F]{2})   # what would be taken for an escape
    | ^_(?=_|index$)     # anndata's own names
    | ^\.                # zarr's own files
    | ^z(?=arr\.json$)
    """,
    re.VERBOSE,
)
_LONGEST_NAME = 240  # bytes; zarr names a folder after each column
# What is left of a micro sign once Excel has opened or saved a table, on Windows or on a Mac.
_DAMAGED_MICRO = re.compile(r"(?<![^\W_])(Âµ|Î¼|¬µ|Œº|\ufffd|\?)m(?![a-z])")


def percent_encoded(label: str) -> str:
    """Replace the characters that no stored name may have."""
    return _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", label)


def storable(header: str) -> str:
    """Name the column of ``obs`` for a header. Nearly all stay as they are."""
    name = percent_encoded(header)
    encoded = name.encode()
    if len(encoded) > _LONGEST_NAME:
        return f"{encoded[:_LONGEST_NAME].decode(errors='ignore')}~{crc32(encoded):08x}"
    return name


def tidy(header: str) -> str:
    """Write a header without stray spaces, and with its micro signs restored."""
    header = _DAMAGED_MICRO.sub("µm", header.replace("\ufeff", ""))
    return " ".join(unicodedata.normalize("NFC", header).split())


def folded(header: str) -> str:
    """Reduce a header to what stays the same in any letter case and spacing, and with either micro sign."""
    return unicodedata.normalize("NFKC", tidy(header)).casefold().replace("μ", "u")


def letters(header: str) -> str:
    """Reduce a header to its letters and digits: R rewrites "Ki-67" as "Ki.67", and others as "KI_67"."""
    return re.sub(r"[\W_]", "", folded(header))


def matching(name: Any, columns: Iterable[str]) -> list[str]:
    """List the column of exactly this name, or else those that differ from it in letter case and spaces alone."""
    columns, name = list(columns), str(name)
    spellings = [name, storable(name)]
    for spelling in spellings:
        if spelling in columns:
            return [spelling]
    wanted = {folded(spelling) for spelling in spellings}
    return [column for column in columns if folded(column) in wanted]


def find_column(name: Any, columns: Iterable[str], what: str = "columns") -> str:
    """Find the one column that a typed name means, or raise a KeyError that lists them and suggests the nearest."""
    columns = list(columns)
    found = matching(name, columns)
    if len(found) > 1:
        raise KeyError(f"{name!r} could be any of {listing(found)} among the {what}. Spell it as one of these.")
    if not found:
        require_known(str(name), columns, what)
    return found[0]
