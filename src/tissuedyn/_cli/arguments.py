"""The arguments of ``tissuedyn report``. Each is stored under the name of the parameter that it stands for."""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from typing import Any, NoReturn

from tissuedyn._core.base.version import __version__

_EXAMPLES = """examples:
  tissuedyn report --demo -o report.html
  tissuedyn report cells.csv --marker Ki67 --cell-type Class --image Image --um-per-unit 1 --patient Patient"""

_FLAGS: dict[str, dict[str, dict[str, Any]]] = {
    "the cells": {
        "--marker": {"action": "append", "metavar": "M", "help": "the division marker; repeat it to sum several"},
        "--cell-type": {"dest": "cluster_key", "help": "the cell types"},
        "--one-type": {"action": "store_true", "help": "take all cells as one type, whatever the columns say"},
        "--image": {"dest": "library_key", "help": "the images (default: a column 'image', or else one per file)"},
        "--um-per-unit": {"metavar": "U", "help": "um per unit of the positions: 1, the size of a pixel, or a column"},
        "--patient": {"dest": "patient_key", "help": "the patients (default: a column of such a name, or the images)"},
        "--x": {"help": "the x positions, if their header is not known"},
        "--y": {"help": "the y positions"},
        "--dividing": {"dest": "division_key", "help": "your own true-or-false labels, in place of --marker"},
    },
    "the output": {
        "--output": {"default": "report.html", "metavar": "FILE", "help": "the report (default: report.html)"},
        "--save": {"metavar": "FILE", "help": "an h5ad for the analysed cells"},
        "--title": {"metavar": "TEXT", "help": "the report's heading (default: the file's name)"},
        "--quiet": {"action": "store_true", "help": "print nothing but warnings and errors"},
    },
    "the analysis": {
        "--types": {"dest": "cell_types", "nargs": "+", "metavar": "T", "help": "the types to model (default: chosen)"},
        "--group": {"dest": "groupby", "help": "groups of patients to compare"},
        "--target": {"metavar": "T", "help": "the type whose forecast the groups are compared by"},
        "--adjust": {"nargs": "+", "help": "what to correct for, such as the cells' area"},
        "--time": {"dest": "time_key", "help": "each image's time, to measure death and test the forecasts"},
        "--time-per-step": {"type": float, "metavar": "N", "help": "how long the marker stays on, in the times' unit"},
        "--radius": {"type": float, "metavar": "UM", "help": "of a neighbourhood (default: 80)"},
        "--noise": {"type": float, "metavar": "N", "help": "the marker's background level (default: estimated)"},
        "--jobs": {"dest": "n_jobs", "type": int, "metavar": "N", "help": "threads (default: all cores)"},
    },
    "special files": {
        "--markers-from": {"metavar": "FILE", "help": "a second table or folder with the markers"},
        "--decimal": {"choices": [".", ","], "metavar": "MARK", "help": "of a table, where it cannot be told"},
        "--sheet": {"metavar": "NAME", "help": "of a workbook"},
        "--layer": {"metavar": "NAME", "help": "of an h5ad, with the raw intensities"},
        "--table": {"dest": "table_key", "metavar": "NAME", "help": "of a SpatialData"},
        "--coordinate-system": {"metavar": "NAME", "help": "of a SpatialData"},
    },
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"tissuedyn: error: {message}. See tissuedyn report --help.\n")


def parser() -> ArgumentParser:
    """Describe the command."""
    main = _Parser(prog="tissuedyn", description="Infer tissue dynamics from one spatial snapshot.")
    main.add_argument("--version", action="version", version=f"tissuedyn {__version__}")
    report = main.add_subparsers(required=True, metavar="report").add_parser(
        "report",
        help="analyse cells, and write one HTML file",
        usage="tissuedyn report FILE --marker M --cell-type COLUMN --image COLUMN --um-per-unit U [options]",
        description="Analyse cells and write one HTML file. Results that an h5ad or a SpatialData holds are used.",
        epilog=_EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
    )
    files = "tables (CSV, TSV, gzip, Parquet, Excel) or a folder of them, an h5ad, or a SpatialData store"
    report.add_argument("files", nargs="*", metavar="FILE", help=files)
    report.add_argument("--demo", action="store_true", help="analyse a synthetic cohort in place of a file")
    for heading, flags in _FLAGS.items():
        group = report.add_argument_group(heading)
        for flag, settings in flags.items():
            names = ["-o", flag] if flag == "--output" else [flag]
            group.add_argument(*names, **(settings if "action" in settings else {"metavar": "COLUMN"} | settings))
    return main


def flags_by_parameter() -> dict[str, str]:
    """Give the flag that stands for each of the library's parameters."""
    flags = {flag: settings for group in _FLAGS.values() for flag, settings in group.items()}
    named = {settings.get("dest", flag[2:].replace("-", "_")): flag for flag, settings in flags.items()}
    return named | {"spatial_key": "--x and --y"}
