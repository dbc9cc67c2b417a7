"""The nine questions. All but the last are those that make a point `supported`."""

from typing import NamedTuple

import numpy as np

QUESTIONS = {
    "divisions": "Are there enough divisions to learn from?",
    "effect": "Does the neighbourhood predict division in new patients?",
    "images": "Is the effect the same within images as between them?",
    "rest": "Are the tissues near rest, as an assumed death rate requires?",
    "in data": "Do the images head for fixed points that lie in the data?",
    "resampling": "Are those fixed points found again in other samples of the patients?",
    "death": "Do those fixed points hold if the death rate is higher or lower?",
    "flux": "Does the model explain the images without any migration?",
    "later samples": "Do the forecasts match samples that were taken later?",
}
"""By the short name of each check."""

WORDS = {True: "yes", False: "no", None: "cannot tell"}

NOTHING = "Nothing."
MEASURE_DEATH = "Measure death, with a marker or with samples from a second time."


class Answer(NamedTuple):
    """What was found for one type."""

    yes: bool | np.bool_ | None
    figure: str
    remedy: str = NOTHING  # unless the answer is yes

    @property
    def word(self) -> str:
        """The answer as the user reads it."""
        return WORDS[None if self.yes is None else bool(self.yes)]

    @property
    def next_step(self) -> str:
        """What the user should do about it."""
        return NOTHING if self.yes else self.remedy
