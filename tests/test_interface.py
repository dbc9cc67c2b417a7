"""Conventions that every public function keeps."""

import inspect
import re
import subprocess
import sys

import pytest

import tissuedyn as td

FUNCTIONS = {
    f"{space}.{name}": member
    for space in ("tl", "sim", "pl", "datasets")
    for name in getattr(td, space).__all__
    if inspect.isfunction(member := getattr(getattr(td, space), name))
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_signature_and_docstring(name):
    parameters, doc = inspect.signature(FUNCTIONS[name]).parameters, inspect.getdoc(FUNCTIONS[name])
    assert sum(p.kind is p.POSITIONAL_OR_KEYWORD for p in parameters.values()) <= 3
    described = {word for line in re.findall(r"^([\w*, ]+)\n    \S", doc, re.M) for word in re.findall(r"\w+", line)}
    assert set(parameters) <= described
    assert "Examples\n--------" in doc
    if name.startswith("tl."):
        assert {"table_key", "copy"} <= set(parameters)
        assert "rng" not in parameters or parameters["rng"].default == 0


def test_heavy_modules_load_late():
    code = "import sys, tissuedyn as td; td.tl, td.sim, td.datasets; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"matplotlib", "sklearn", "scanpy", "squidpy", "spatialdata", "pooch"} & set(loaded)


def test_unknown_attribute():
    assert "tl" in dir(td)
    with pytest.raises(AttributeError, match="pp"):
        td.pp  # noqa: B018
