"""Run the command, and turn whatever goes wrong into one line."""

import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from time import monotonic
from typing import Any

from tissuedyn._cli.arguments import parser
from tissuedyn._cli.messages import in_flags

_INTERRUPTED = 130  # as a shell reports Ctrl-C


def main(argv: Sequence[str] | None = None) -> int:
    """Give the exit status."""
    arguments = parser().parse_args(argv)
    try:
        _report(arguments)
    except KeyboardInterrupt:
        print("tissuedyn: stopped. No file was changed.", file=sys.stderr)
        return _INTERRUPTED
    except MemoryError:
        return _fail("There is not enough memory. Analyse fewer images, or use a larger machine.")
    except KeyError as error:  # whose own text is in quotes
        return _fail(str(error.args[0]))
    except (ValueError, TypeError, OSError, ImportError) as error:
        return _fail(str(error))
    return 0


def _fail(message: str) -> int:
    print(f"tissuedyn: error: {in_flags(message)}", file=sys.stderr)
    return 1


def _report(arguments: Namespace) -> None:
    start = monotonic()

    def say(step: str) -> None:
        if not arguments.quiet:
            print(f"{monotonic() - start:5.0f} s  {step}", flush=True)

    # The libraries load only now, so that --help is quick.
    import matplotlib

    matplotlib.use("agg")
    from tissuedyn._cli.inputs import open_cells
    from tissuedyn._data.store.files import destination
    from tissuedyn._report.job import SUFFIXES, write

    path = destination(arguments.output, SUFFIXES)
    h5ad = None if arguments.save is None else destination(arguments.save, [".h5ad"])
    sources = [Path(file).expanduser().resolve() for file in arguments.files]
    if h5ad is not None and h5ad.resolve() in sources:
        raise ValueError(f"--save would replace {h5ad}, which is being read. Choose another name.")

    def read() -> Any:
        say("Growing a synthetic cohort" if arguments.demo else "Reading the cells")
        return open_cells(arguments)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the libraries' own mean nothing here, and ours are returned
        written = write(read, path, arguments.title or _title(sources), say, h5ad, in_flags)
    for message in written.warnings:
        print(f"tissuedyn: warning: {message}", file=sys.stderr)
    say(f"Wrote {path}" + (f" and {h5ad}" if h5ad else ""))
    if not arguments.quiet:
        print(f"\n{written.headline}")


def _title(sources: list[Path]) -> str:
    """Name the data, but not their folder, which is no business of the reader's."""
    if not sources:
        return "Tissue dynamics in a synthetic cohort"
    return f"Tissue dynamics in {sources[0].name if len(sources) == 1 else f'{len(sources)} files'}"
