"""Reword the library's messages for someone who types flags."""

import re

from tissuedyn._cli.arguments import flags_by_parameter

_PIECES = re.compile(
    r"""
    obs\[(?P<column>'[^']*')\]
    | (?<!\w)'[^']*'(?!\w) | "[^"]*"               # the user's own labels, which stay as they are
    | (?<![\w./\\-])(?P<name>\w+)(?![\w/\\-]|\.\w)  # a word that is no part of a path
      (?P<rest>=|[ ]is[ ]None)?
    """,
    re.VERBOSE,
)


def in_flags(message: str) -> str:
    """Put a message on one line, and name the parameters in it by their flags."""
    flags = flags_by_parameter()

    def reworded(match: re.Match[str]) -> str:
        if match["column"]:
            return f"the column {match['column']}"
        name, rest = match["name"], match["rest"] or ""
        is_plain_word = not rest and "_" not in (name or "") and name != "groupby"  # such as "marker" in a sentence
        if name not in flags or is_plain_word:
            return match[0]
        if rest == " is None":
            return f"{flags[name]} was left out"
        has_value = rest and match.string[match.end() : match.end() + 1] not in ("", " ", ",", ".")
        return flags[name] + (" " if has_value else "")

    return _PIECES.sub(reworded, " ".join(message.split()))
