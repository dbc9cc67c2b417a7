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


def pvalue(value: float, *, adjusted: bool = False) -> str:
    """Write a p-value, or "not tested" for NaN."""
    if np.isnan(value):
        return "not tested"
    return f"adjusted p = {value:.2g}" if adjusted else f"p = {value:.2g}"


def terms(basis: Basis, inputs: Sequence[str]) -> list[str]:
    """Name a polynomial's terms with a sign between factors, since types' names can have spaces of their own."""
    return ["Intercept", *basis.term_names(inputs, times=" × ")[1:]]
