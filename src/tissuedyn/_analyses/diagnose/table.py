"""Ask every question of every type."""

import numpy as np
import pandas as pd

from tissuedyn._analyses.diagnose import rates
from tissuedyn._analyses.diagnose.attractors import about_attractors
from tissuedyn._analyses.diagnose.questions import QUESTIONS, Answer
from tissuedyn._data.results.stored_fit import StoredFit

NO_EFFECT = Answer(None, "No effect is shown, so there is nothing to check.", "Nothing, until an effect is shown.")

_COLUMNS = ["cell_type", "check", "question", "answer", "figure", "next_step"]


def diagnose(
    stored: StoredFit, n_resamples: int, rng: np.random.Generator, n_jobs: int | None, progress: str | None
) -> pd.DataFrame:
    """Compute the table of ``tl.diagnose``."""
    evidence = stored.evidence
    attractors = about_attractors(stored, n_resamples, rng, n_jobs, progress)
    later_samples = rates.later_samples(stored, n_jobs, progress)

    rows = []
    for cell_type, name in enumerate(stored.layout.modelled):
        answers = [rates.enough_events(evidence, cell_type), rates.predicts(evidence, cell_type)]
        slopes = rates.slopes_agree(evidence, cell_type)
        if evidence.has_effect[cell_type]:
            answers += [slopes, rates.at_rest(stored, cell_type), *attractors, rates.small_flux(stored, cell_type)]
        else:
            answers += [slopes if slopes.yes is False else NO_EFFECT, *[NO_EFFECT] * 5]
        answers.append(later_samples[cell_type])
        for (check, question), answer in zip(QUESTIONS.items(), answers, strict=True):
            rows.append((name, check, question, answer.word, answer.figure, answer.next_step))
    return pd.DataFrame(rows, columns=_COLUMNS)
