"""Whether a composition lies in the data of a fitted model. Portraits, fixed points and forecasts all ask here.

A type's rate is seen at a composition if, for each other type in turn, enough of its cells are near in both its own
count and that type's. With two types that is a box around the composition. With many, a box in all of them at once is
empty even around the cohort's own cells, while the terms of the default rates hold no more than two types each. The
sum of all types is judged like one more type, since pairs alone would pass a tissue that is full of everything.
A type with a blocked neighbour takes its rate from where that neighbour is absent, so it must be seen there too.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tissuedyn._core.base.parallel import kernel
from tissuedyn._core.base.scales import log_counts, raw_counts
from tissuedyn._core.model.dynamics import Dynamics
from tissuedyn._core.model.evidence import Evidence

NEAR = 1.0
"""Distance in log2 units within which a cell's count is near that of a composition."""

# Enough cells are this share of a type's sample, and at least this many.
_SHARE_NEEDED = 0.005
_CELLS_NEEDED = 10
_NODES_PER_DOUBLING = 8  # compositions are snapped to this grid, which moves 1 + count by 4% at most
_ONE_CELL = _NODES_PER_DOUBLING  # the node of a count of one


@dataclass(frozen=True, eq=False)
class Coverage:
    """Where the types that change have cells, as tables that make a million compositions cheap to judge."""

    model: Dynamics
    tables: np.ndarray  # free types by axes (all types, then perhaps their sum) by own node by that axis's node

    @classmethod
    def of(cls, model: Dynamics, evidence: Evidence, side: Literal["below", "above"] | None = None) -> "Coverage":
        """Tabulate the cells behind a model. A held type is an axis, but its rate plays no part.

        With a `side`, only the cells count whose own count lies on that side of the composition's, and half suffice.
        """
        positions = _NODES_PER_DOUBLING * log_counts(_with_sum(evidence.counts))
        reach = _NODES_PER_DOUBLING * NEAR
        first = np.maximum(np.ceil(positions - reach), 0).astype(int)
        past = np.floor(positions + reach).astype(int) + 1
        n_nodes = past.max(initial=_ONE_CELL) + 1  # the last is near no cell, and stands for all beyond it
        tables = np.empty((len(model.free), positions.shape[1], n_nodes, n_nodes), bool)
        for own, cell_type in zip(tables, model.free, strict=True):
            rows = evidence.cell_type == cell_type
            needed = max(_CELLS_NEEDED, _SHARE_NEEDED * rows.sum())
            own_first, own_past = first[rows], past[rows]
            if side is not None:
                (own_first if side == "below" else own_past)[:, cell_type] = np.ceil(positions[rows, cell_type])
                needed /= 2
            _tabulate(own_first, own_past, cell_type, needed, own)
        return cls(model, tables)

    def by_type(self, totals: np.ndarray) -> np.ndarray:
        """Tell, for compositions of all types, where each free type's rate is seen.

        A cell counts itself, so a type with under one cell is judged at one.
        """
        return self._judge(totals)[0]

    def in_data(self, totals: np.ndarray) -> np.ndarray:
        """Tell at which compositions of all types every rate that plays a part is seen.

        That of a type at exactly zero plays none, but that of a type which is dying out does. Where all are zero,
        all must be seen.
        """
        return self._judge(totals)[1]

    def _judge(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = np.ascontiguousarray(totals, float).reshape(-1, totals.shape[-1])
        seen, in_data = self._judge_rows(rows)
        for column, cell_type in enumerate(self.model.free):
            if blocked := self._blocked_for(cell_type):
                without = rows.copy()
                without[:, blocked] = 0
                seen[:, column] &= self._judge_rows(without)[0][:, column]
                in_data &= seen[:, column] | ((rows[:, cell_type] == 0) & rows[:, self.model.free].any(axis=1))
        return seen.reshape(*totals.shape[:-1], len(self.tables)), in_data.reshape(totals.shape[:-1])

    def _blocked_for(self, cell_type: int) -> list[int]:
        """List the types of which a type, or one of its states, no longer sees all."""
        layout = self.model.layout
        return [
            layout.types.index(layout.type_name(edit.neighbor))
            for edit in self.model.edits
            if edit.neighbor is not None and layout.type_name(edit.on) == layout.types[cell_type]
        ]

    def _judge_rows(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        between_nodes = raw_counts((np.arange(self.tables.shape[-1] - 1) + 0.5) / _NODES_PER_DOUBLING)
        edges = np.concatenate(([-np.inf], between_nodes, [np.nan]))  # no count passes a NaN
        seen = np.empty((len(rows), len(self.tables)), bool)
        in_data = np.empty(len(rows), bool)
        _look_up(rows, self.model.free, edges, self.tables, seen, in_data)
        return seen, in_data


def _with_sum(counts: np.ndarray) -> np.ndarray:
    """Add the sum of all types as a last column, where pairs do not settle it."""
    return np.column_stack((counts, counts.sum(axis=1))) if counts.shape[1] > 2 else counts


@kernel
def _tabulate(first: np.ndarray, past: np.ndarray, own: int, needed: float, tables: np.ndarray) -> None:
    """Mark in each axis's table the nodes that enough cells reach; a cell reaches from `first` to before `past`."""
    n_axes, n_nodes, _ = tables.shape
    for axis in range(n_axes):
        # Each cell's rectangle is noted by its corners, and filled in by summing along both directions.
        corners = np.zeros((n_nodes, n_nodes), np.int32)
        for cell in range(len(first)):
            corners[first[cell, own], first[cell, axis]] += 1
            corners[first[cell, own], past[cell, axis]] -= 1
            corners[past[cell, own], first[cell, axis]] -= 1
            corners[past[cell, own], past[cell, axis]] += 1
        n_near = np.zeros(n_nodes, np.int32)
        for row in range(n_nodes):
            along_row = 0
            for column in range(n_nodes):
                along_row += corners[row, column]
                n_near[column] += along_row
                tables[axis, row, column] = n_near[column] >= needed


@kernel
def _look_up(
    totals: np.ndarray, free: np.ndarray, edges: np.ndarray, tables: np.ndarray, seen: np.ndarray, in_data: np.ndarray
) -> None:
    """Fill in `seen` and `in_data`. Along a path the nodes seldom change, so each row starts from the one before."""
    n_types, n_axes = totals.shape[1], tables.shape[1]
    nodes = np.zeros(n_axes, np.int64)
    is_seen = np.zeros(len(free), np.bool_)
    for row in range(len(totals)):
        has_moved = row == 0
        total = 0.0
        for axis in range(n_axes):
            count = totals[row, axis] if axis < n_types else total
            total += count
            while count >= edges[nodes[axis] + 1]:
                nodes[axis] += 1
                has_moved = True
            while count < edges[nodes[axis]]:
                nodes[axis] -= 1
                has_moved = True
        if has_moved:
            for i, cell_type in enumerate(free):
                own = max(nodes[cell_type], _ONE_CELL)
                is_seen[i] = True
                for axis in range(n_axes):
                    is_seen[i] &= tables[i, axis, own, own if axis == cell_type else nodes[axis]]

        any_present, present_seen, all_seen = False, True, True
        for i, cell_type in enumerate(free):
            is_present = totals[row, cell_type] > 0
            seen[row, i] = is_seen[i]
            any_present |= is_present
            present_seen &= is_seen[i] or not is_present
            all_seen &= is_seen[i]
        in_data[row] = (present_seen if any_present else all_seen) and np.isfinite(total)
