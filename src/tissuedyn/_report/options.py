"""What a report may be told, and the check that this agrees with what is stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tissuedyn._data import checks


@dataclass(frozen=True)
class Options:
    """The settings of the steps that have not run, under the tools' own names. None leaves one to its tool."""

    marker: str | Sequence[str] | None = None
    layer: str | None = None
    noise: float | None = None
    cluster_key: str | None = None
    one_type: bool = False
    library_key: str | None = None
    um_per_unit: float | str | Mapping[Any, float] | None = None
    radius: float | None = None
    spatial_key: Sequence[str] | None = None
    coordinate_system: str | None = None
    patient_key: str | None = None
    division_key: str | None = None
    adjust: Sequence[str] | None = None
    cell_types: Sequence[str] | None = None
    time_key: str | None = None
    time_per_step: float | None = None
    groupby: str | None = None
    target: str | None = None
    key: str = "osdr"
    table_key: str | None = None
    n_jobs: int | None = None

    def given(self, *names: str) -> dict[str, Any]:
        """Pick those of some settings that are not None."""
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def require_as_stored(self, step: str, stored: Mapping[str, Any], *names: str) -> None:
        """Refuse settings that differ from those of a stored step: either choice would drop the other unseen."""
        for name, value in self.given(*names).items():
            if name in stored and _as_set(value) != _as_set(stored[name]):
                raise ValueError(
                    f"{name}={value!r} was given, but the data hold a result of {step} that used "
                    f"{stored[name] or 'none'}. Leave it out, or start from the cells without results."
                )


def _as_set(value: Any) -> set[str]:
    if value is None:
        return set()
    return set(map(checks.as_text, value.values() if isinstance(value, Mapping) else checks.as_list(value)))
