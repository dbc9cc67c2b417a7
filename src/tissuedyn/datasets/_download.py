"""Find a cohort's files: in the download cache, in a folder or in a zip archive."""

import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

File = Path | zipfile.Path


def fetch(cohort: str, name: str, url: str, checksum: str, *, progress: bool = False) -> Path:
    """Return a verified file from the cohort's cache folder, downloading it if it is absent or damaged."""
    import pooch
    from requests import RequestException

    folder = Path(os.environ.get("TISSUEDYN_DATA") or pooch.os_cache("tissuedyn")).expanduser() / cohort
    by_hand = f"or get the cohort yourself and call `{cohort}(path)`"
    try:
        # pooch writes nothing for a good cached file, and moves a download into place only once it is verified.
        return Path(pooch.retrieve(url, checksum, fname=name, path=folder, progressbar=progress))
    except RequestException as error:
        raise ConnectionError(
            f"The download of {url} failed ({error}), and nothing of it was kept. "
            f"Check the connection and try again, {by_hand}."
        ) from error
    except ValueError as error:
        raise ValueError(
            f"The download of {url} does not have the checksum {checksum}, so it was discarded. "
            f"It was damaged on the way or has changed on the server. Try again, {by_hand}."
        ) from error
    except OSError as error:
        raise OSError(
            f"{folder} has no intact copy of {name}, and one cannot be stored there ({error}). "
            f"Set TISSUEDYN_DATA to a writable folder with enough space, {by_hand}."
        ) from error


@contextmanager
def locate(path: str | os.PathLike[str], members: Sequence[str]) -> Iterator[list[File]]:
    """Yield the files of a folder or zip archive that stand for `members`, their paths in the published archive."""
    root = Path(path).expanduser()
    if not root.exists():
        raise FileNotFoundError(f"{root} does not exist. Pass the folder or zip archive that holds {members[0]}.")
    if root.is_dir():
        names = [file.relative_to(root).as_posix() for file in root.rglob("*")]
        yield [root / _closest(member, names, root) for member in members]
        return
    try:
        with zipfile.ZipFile(root) as archive:
            yield [zipfile.Path(archive, _closest(member, archive.namelist(), root)) for member in members]
    except (zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        raise ValueError(
            f"{root} cannot be read as a zip archive ({error}). "
            f"Pass the folder that holds {members[0]}, or download the archive again."
        ) from error


def _closest(member: str, names: Sequence[str], root: Path) -> str:
    """Pick the name that ends most like the path `member`, as users name any level of the unpacked archive."""
    parts = PurePosixPath(member.casefold()).parts
    for start in range(len(parts)):
        ending = "/" + "/".join(parts[start:])
        found = [name for name in names if f"/{name.casefold()}".endswith(ending)]
        if len(found) > 1:
            raise ValueError(f"{root} holds {member} more than once: {sorted(found)}. Pass the folder of one copy.")
        if found:
            return found[0]
    raise FileNotFoundError(
        f"There is no {PurePosixPath(member).name} in {root}. Pass the folder or zip archive that holds {member}."
    )
