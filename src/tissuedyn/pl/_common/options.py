"""Refuse options that a plot would otherwise ignore."""

from collections.abc import Sequence


def refuse_given(cause: str, remedy: str, **given: bool) -> None:
    """Raise for the first option that was given. Each keyword is an option's name, with whether it was."""
    for name, is_given in given.items():
        if is_given:
            raise ValueError(f"{name} does not apply, because {cause}. Leave it out, or {remedy}.")


def refuse_y_of_one_type(names: Sequence[str], y: str | None) -> None:
    """Refuse `y` if the axes' `names` are a single type, which goes on x."""
    if len(names) == 1:
        refuse_given(f"{names[0]} is the only type that changes", "pass the type as x", y=y is not None)
