"""One HTML file that tells a reader without Python what the data show."""

from tissuedyn._report.report import report

__all__ = ["report"]
