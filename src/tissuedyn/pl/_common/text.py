"""Write numbers, p-values and the terms of a polynomial for a reader."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tissuedyn._core.model.basis import Basis


def number(value: Any, digits: int = 3) -> str:
    """Round to significant digits, without an exponent for large values."""
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:g}"


def signed(value: float) -> str:
    """Write a number with its sign and two decimals, or with one significant digit if it is smaller than that."""
    if value == 0:
        return "0"
    written = f"{value:+.2f}" if abs(value) >= 0.01 else f"{value:+.1g}"
    return written.replace("-", "−")


def with_interval(estimate: Any, lower: Any, upper: Any) -> str:
    """Write a signed estimate to two decimals, with its bounds unless those are NaN."""
    middle, low, high = (signed(np.round(value, 2)) for value in (estimate, lower, upper))
    return middle if np.isnan(lower) else f"{middle} ({low} to {high})"


def pvalue(value: Any, *, name: str = "p") -> str:
    """Write a p-value under its `name`, or "not tested" for NaN."""
    return "not tested" if np.isnan(value) else f"{name} = {value:.2g}"


def terms(basis: Basis, inputs: Sequence[str]) -> list[str]:
    """Name a polynomial's terms with a sign between factors, since types' names can have spaces of their own."""
    return ["Intercept", *basis.term_names(inputs, times=" × ")[1:]]
