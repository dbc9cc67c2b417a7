"""Checks of arguments, and the limits on size."""

import math
import os
import re
import warnings
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from inspect import currentframe
from numbers import Integral, Real
from pathlib import Path
from traceback import walk_stack
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None

MAX_CELLS = 50_000_000
MAX_TYPES = 1_000
MAX_VALUES = 1_000_000_000
"""Numbers in one result: 8 GB."""

MAX_ROWS = 50_000_000
"""Rows in one simulation's output."""

MAX_REFITS = 100_000


class OwnWarning(UserWarning):
    """A warning of this package, which a report passes on to its reader."""


def warn(message: str) -> None:
    """Warn, pointing at the user's own line."""
    package = str(Path(__file__).parents[1]) + os.sep
    files = (frame.f_code.co_filename for frame, _ in walk_stack(currentframe()))
    level = next((i for i, file in enumerate(files, start=1) if not file.startswith(package)), 2)
    warnings.warn(message, OwnWarning, stacklevel=level)


def as_text(label: Any) -> str:
    """Name a label. Missing values turn integer labels into floats, and 3.0 must still be "3"."""
    return str(int(label) if isinstance(label, float | np.floating) and label.is_integer() else label)


def as_texts(labels: pd.Index) -> list[str]:
    """Name many labels."""
    return labels.tolist() if labels.inferred_type == "string" else [as_text(label) for label in labels.tolist()]


def listing(names: Iterable[Any], most: int = 40) -> str:
    """Write names for a message."""
    names = [str(name) for name in names]
    return repr(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def counted(n: int, noun: str) -> str:
    """Write a number with its noun."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def require_known(name: Any, valid: Iterable[Any], what: str) -> None:
    """Refuse a name that is not among the valid ones, and suggest one that contains it or is spelled much like it."""
    valid = list(valid)
    if name in valid:
        return
    by_lower_case = {str(option).casefold(): option for option in valid}
    wanted = str(name).casefold()
    # A letter or two lie within most names, so they must stand as a word.
    pattern = re.escape(wanted) if len(wanted) > 2 else rf"\b{re.escape(wanted)}\b"
    containing = sorted((key for key in by_lower_case if re.search(pattern, key)), key=len)
    similar = containing or get_close_matches(wanted, by_lower_case, 1)
    hint = f" Did you mean {by_lower_case[similar[0]]!r}?" if similar else ""
    raise KeyError(f"{name!r} is not among the {what}: {listing(valid)}.{hint}")


def as_list(values: Any) -> list[Any]:
    """Read one value or several."""
    return [values] if np.isscalar(values) else list(values)


def known_names(names: Any, valid: Sequence[str], what: str) -> list[str]:
    """Read one label or several as text, and refuse unknown ones."""
    names = [as_text(name) for name in as_list(names)]
    for name in names:
        require_known(name, valid, what)
    return names


def require_option(value: Any, options: Sequence[Any], name: str) -> None:
    """Refuse a value that is not one of a parameter's options."""
    if not isinstance(value, str | bool | np.bool_ | None) or value not in options:
        raise ValueError(f"{name} must be one of {list(options)}, not {value!r}.")


def refuse_given(cause: str, remedy: str, **given: bool) -> None:
    """Refuse options that cannot apply. Each keyword is an option's name, with whether it was given."""
    for name, is_given in given.items():
        if is_given:
            raise ValueError(f"{name} does not apply, because {cause}. Leave it out, or {remedy}.")


def number(value: Any, name: str, *, low: float = 0, high: float = np.inf, strict: bool = False) -> float:
    """Read a finite number within bounds; `strict` excludes the lower one."""
    if isinstance(value, Real) and math.isfinite(value):
        found = float(value)
        above_low = found > low if strict else found >= low
        if above_low and found <= high:
            return found
    bounds = ""
    if low > -np.inf:
        bounds += f" above {low:g}" if strict else f" of at least {low:g}"
    if high < np.inf:
        bounds += f" and at most {high:g}"
    raise ValueError(f"{name} must be a finite number{bounds}, not {value!r}.")


def confidence_level(level: Any) -> float:
    """Read the level of an interval."""
    return number(level, "level", high=0.999, strict=True)


def whole_number(value: Any, name: str, *, low: int = 1, high: int | None = None) -> int:
    """Read an integer within bounds."""
    if not isinstance(value, Integral) or int(value) < low:
        raise ValueError(f"{name} must be a whole number of at least {low}, not {value!r}.")
    if high is not None and int(value) > high:
        raise ValueError(f"{name} is {value:,}, and the limit is {high:,}. Ask for fewer.")
    return int(value)


def within_limit(size: float, limit: int, what: str, remedy: str) -> None:
    """Refuse a job past a limit."""
    if size > limit:
        raise ValueError(f"This would be {size:,.0f} {what}, and the limit is {limit:,}. {remedy}")


def per_name(values: Any, names: Sequence[str], name: str, default: float | None = None, **bounds: Any) -> np.ndarray:
    """Read one number for all names, a number for each, or a mapping in which missing names take `default`."""
    if hasattr(values, "items"):
        given = {as_text(key): value for key, value in values.items()}
        known_names(list(given), names, f"names that {name} can have")
        missing = [key for key in names if key not in given]
        if missing and default is None:
            raise ValueError(f"{name} has no value for {listing(missing)}.")
        return np.array([number(given[key], name, **bounds) if key in given else default for key in names], float)
    values = [values] * len(names) if np.ndim(values) == 0 else list(values)
    if len(values) != len(names):
        raise ValueError(f"{name} has {len(values)} values; give one, or one for each of {listing(names)}.")
    return np.array([number(value, name, **bounds) for value in values])


def compositions(values: Any, cell_types: Sequence[str], name: str) -> np.ndarray:
    """Read compositions by types from an array, or by name from a mapping or table."""
    if hasattr(values, "keys"):
        columns = {as_text(key): values[key] for key in values.keys()}  # noqa: SIM118
        if missing := [cell_type for cell_type in cell_types if cell_type not in columns]:
            raise ValueError(f"{name} has no value for {listing(missing)}.")
        values = np.column_stack(np.broadcast_arrays(*(np.asarray(columns[cell_type]) for cell_type in cell_types)))
    counts = np.array(values, float, ndmin=2, order="C")
    if counts.ndim != 2 or counts.shape[1] != len(cell_types):
        raise ValueError(f"{name} has shape {np.shape(values)}; it needs a column for each of {listing(cell_types)}.")
    if not (np.isfinite(counts) & (counts >= 0)).all():
        raise ValueError(f"{name} must be finite and not negative: they are cells per neighbourhood.")
    return counts


def chosen_axes(cell_types: Sequence[str], x: str | None, y: str | None) -> tuple[str, ...]:
    """Pick two types, or the only one; an axis that is not named takes the first type that is left."""
    given = known_names([name for name in (x, y) if name is not None], cell_types, "types that are not held")
    if len(set(given)) < len(given):
        raise ValueError(f"x and y are both {x!r}. Choose two different types.")
    left = [name for name in cell_types if name not in given]
    axes = []
    for name in (x, y):
        if name is not None:
            axes.append(as_text(name))
        elif left:
            axes.append(left.pop(0))
    if len(axes) == 1:
        refuse_given(f"{axes[0]} is the only type that changes", "pass the type as x", y=y is not None)
    return tuple(axes)
