"""Write a file so that a failure cannot damage an earlier one."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4


def destination(path: str | os.PathLike[str], suffixes: Sequence[str] = ()) -> Path:
    """Check where a file is to go, before any work is spent on it. The suffix keeps it from replacing the data."""
    found = Path(path).expanduser()
    if found.is_dir():
        raise IsADirectoryError(f"{found} is a folder. Name a file in it.")
    if suffixes and found.suffix.lower() not in suffixes:
        raise ValueError(f"{found} does not end in {suffixes[0]}. Choose a name that does.")
    if not found.parent.is_dir():
        raise FileNotFoundError(f"The folder {found.parent} does not exist. Make it, or choose another path.")
    if not os.access(found.parent, os.W_OK):
        raise PermissionError(f"The folder {found.parent} cannot be written to. Choose another path.")
    return found


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft beside `path`, which takes its place and its permissions if nothing fails."""
    path = path.resolve()  # a link stays a link
    draft = path.with_name(f"{uuid4().hex}.tmp")
    try:
        yield draft
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
