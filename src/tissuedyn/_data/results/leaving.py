"""The columns that say whether a forecast is in the data, and the alert that sums them up.

Results of format 1 have no such columns, and are shown unmarked.
"""

import re

import numpy as np
import pandas as pd

IN_DATA = "in_data"
SHARE_IN_DATA = "share_in_data"

MOST = 0.5
"""The share of the forecasts that must be in the data for their mean or median to count as such."""

_ALERT = re.compile("forecasts? (leaves?|starts? outside) the data")
_ROUNDING = 1e-12


def in_data(table: pd.DataFrame) -> np.ndarray:
    """Read which rows are in the data."""
    return np.asarray(table[IN_DATA], bool) if IN_DATA in table.columns else np.ones(len(table), bool)


def share_in_data(forecast: pd.DataFrame) -> np.ndarray:
    """Read the share of the starts that is still in the data, at each row of a mean forecast."""
    return forecast[SHARE_IN_DATA].to_numpy(float) if SHARE_IN_DATA in forecast.columns else np.ones(len(forecast))


def alerts(times: np.ndarray, shares: np.ndarray, n_forecasts: int | None = None, unit: str = "step") -> list[str]:
    """Say how many forecasts leave the data and when, from the share that is in it at each time."""
    gone = 1 - np.asarray(shares)
    if not gone[-1]:
        return []
    if n_forecasts is None:
        is_one = False
        subject = f"{np.clip(gone[-1], 0.01, 0.99) if gone[-1] < 1 else 1:.0%} of the forecasts"
    else:
        n_gone = round(gone[-1] * n_forecasts)
        is_one = n_gone == 1
        subject = "The forecast" if n_forecasts == 1 else f"{n_gone:,} of {n_forecasts:,} forecasts"
    if times[np.argmax(gone == gone[-1])] == 0:
        return [f"{subject} {'starts' if is_one else 'start'} outside the data."]
    half_gone = times[np.argmax(gone >= gone[-1] / 2 - _ROUNDING)]
    when = f"by {unit} {half_gone:,.10g}"
    if is_one:
        return [f"{subject} leaves the data {when}."]
    return [f"{subject} leave the data, half of them {when if half_gone else 'at once'}."]


def table_alerts(table: pd.DataFrame, rows: str) -> list[str]:
    """Say for how many of a table's `rows`, such as patients, the forecast leaves the data."""
    n_gone = np.count_nonzero(~in_data(table))
    return [f"For {n_gone:,} of {len(table):,} {rows} the forecast leaves the data."] if n_gone else []


def is_alert(text: str) -> bool:
    """Tell these alerts from those of the model."""
    return _ALERT.search(text) is not None
