"""Give a cohort its times, and refuse a time course that cannot measure death."""

from collections.abc import Sequence

import numpy as np

from tissuedyn._core.base.layout import Layout
from tissuedyn._core.fit.cohort import Cohort, Times
from tissuedyn._core.fit.schedule import Schedule
from tissuedyn._core.model.death import Death
from tissuedyn._core.model.death_evidence import Timing
from tissuedyn._core.space.neighborhoods import discs_per_tissue
from tissuedyn._data import checks
from tissuedyn._data.read import columns, times
from tissuedyn._data.read.patients import patients_of_images
from tissuedyn._data.results.neighborhoods import Neighborhoods

_OTHER_UNIT = 6.5  # the jump between patients' spans of time that suggests it; a week has seven days


def read(
    neighborhoods: Neighborhoods, layout: Layout, patients: columns.Labels, time_key: str, time_per_step: float | None
) -> Times:
    """Read each image's time and patient."""
    image, names = neighborhoods.image, neighborhoods.image_names
    time = times.by_image(neighborhoods.adata, time_key, image, names)
    patient, shared = patients_of_images(image, patients.codes, len(names))
    if len(shared):
        raise ValueError(
            f"The images {checks.listing([names[i] for i in shared], 10)} hold several patients, so a patient's "
            "density is unknown. Make each core an image in tl.neighborhoods, or leave out time_key."
        )
    discs = discs_per_tissue(neighborhoods.outlines, neighborhoods.params.radius)
    cells = neighborhoods.compositions_of(np.arange(len(names)), layout.modelled) * discs[:, None]
    return Times(time, patient, discs, cells, time_per_step)


def check_schedule(cohort: Cohort, time_key: str, patient_names: Sequence[str]) -> None:
    """Refuse a single time, and warn of patients whose times seem to be in another unit."""
    schedule = Schedule.of(cohort)
    distinct = np.unique(schedule.time)
    if len(distinct) < 2:
        found = f"the one time {distinct[0]:g}" if len(distinct) else "no time"
        raise ValueError(
            f"The fitted cells have {found} in obs[{time_key!r}], and it takes two to measure death. Add a later "
            "sample or fill in the column, or leave out time_key."
        )
    series, first, n_times = np.unique(schedule.series, return_index=True, return_counts=True)
    spans = (schedule.time[first + n_times - 1] - schedule.time[first])[n_times > 1]
    order = np.argsort(spans)
    jumps = spans[order[1:]] / spans[order[:-1]]
    if jumps.max(initial=0) > _OTHER_UNIT:
        parts = np.split(order, [jumps.argmax() + 1])
        fewer, more = sorted(parts, key=len)
        names = checks.listing([patient_names[i] for i in series[n_times > 1][fewer]], 10)
        checks.warn(
            f"The times of the patients {names} span about {np.median(spans[fewer]):g}, and the others' about "
            f"{np.median(spans[more]):g}. If obs[{time_key!r}] mixes units, convert it to one and fit again."
        )


def check_timing(timing: Timing, layout: Layout, death: Death, time_key: str) -> None:
    """Refuse what cannot be a death rate, among the types whose `death` was to be measured."""
    is_wanted = np.bincount(layout.type_of[: layout.n_modelled], death.timed) > 0
    names = np.array(layout.modelled)
    if not timing.step_is_given and np.isnan(timing.step_estimate[0]):
        raise ValueError(
            "These data do not show how long a step is. Pass time_per_step: the time that the division marker stays "
            f"on, in the unit of obs[{time_key!r}]. The papers take six hours, so 0.25 for days."
        )
    is_inflow = is_wanted & (timing.death + timing.margin < 0)
    if is_inflow.any():
        first = is_inflow.argmax()
        raise ValueError(
            f"{checks.listing(names[is_inflow])} grow faster than their divisions allow: {names[first]} gains "
            f"{timing.growth[first]:.2%} a step, and {timing.growth[first] + timing.death[first]:.2%} divide. Either "
            f"cells are coming in, which is not modelled, or time_per_step={timing.time_per_step:.3g} is too long for "
            f"the unit of obs[{time_key!r}]. Correct it, make these types covariates, or give their death."
        )
    if (is_unmeasured := is_wanted & np.isnan(timing.death)).any():
        checks.warn(
            f"{checks.listing(names[is_unmeasured])} are not found at two times in obs[{time_key!r}], so their death "
            "is assumed to be their mean division. Make them covariates, or give their death."
        )
    is_impossible = is_wanted & (timing.death > 1)
    if is_impossible.any():
        raise ValueError(
            f"{checks.listing(names[is_impossible])} would lose more than all of their cells in one step. Check that "
            f"time_per_step={timing.time_per_step:.3g} is in the unit of obs[{time_key!r}]."
        )
