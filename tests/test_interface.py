"""Conventions that every public function keeps."""

import ast
import dataclasses
import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tissuedyn as td

ROOT = Path(__file__).parents[1]

FUNCTIONS = {
    f"{space}.{name}": member
    for space in ("tl", "get", "sim", "pl", "datasets")
    for name in getattr(td, space).__all__
    if inspect.isfunction(member := getattr(getattr(td, space), name))
} | {"read_table": td.read_table}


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


def test_every_tool_has_a_reader():
    assert set(td.tl.__all__) - set(td.get.__all__) == {"fit"}


@pytest.mark.parametrize("space", ["tl", "pl"])
def test_each_function_has_a_file_of_its_name(space):
    namespace = getattr(td, space)
    assert {getattr(namespace, name).__module__ for name in namespace.__all__} == {
        f"tissuedyn.{space}._{name}" for name in namespace.__all__
    }


def names_used(code):
    """List the attributes, keywords and constant arguments in some code: every way in which it could reach a field."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Attribute):
            yield node.attr
        elif isinstance(node, ast.keyword):
            yield node.arg
        elif isinstance(node, ast.Call):
            yield from (argument.value for argument in node.args if isinstance(argument, ast.Constant))


def test_only_the_models_folder_touches_its_private_fields():
    private = {field.name for field in dataclasses.fields(td.Model)}
    private |= {name for name in vars(td.Model) if re.fullmatch(r"_[a-z_]*[a-z]", name)}
    assert private & set(names_used((ROOT / "src/tissuedyn/_model/parts.py").read_text()))

    own_folders = {ROOT / "src/tissuedyn/_model", ROOT / "tests/model"}
    code = {}
    for folder in ("src", "tests", "tutorials"):
        code |= {path: path.read_text() for path in (ROOT / folder).rglob("*.py") if path.parent not in own_folders}
    for path in (ROOT / "tutorials").glob("*.ipynb"):
        cells = [cell for cell in json.loads(path.read_text())["cells"] if cell["cell_type"] == "code"]
        code[path] = re.sub(r"^%.*", "", "\n".join("".join(cell["source"]) for cell in cells), flags=re.M)
    assert {path.name: found for path, text in code.items() if (found := private & set(names_used(text)))} == {}


def test_heavy_modules_load_late():
    code = "import sys, tissuedyn as td; td.tl, td.get, td.sim, td.datasets; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"matplotlib", "sklearn", "scanpy", "squidpy", "spatialdata", "pooch"} & set(loaded)


def test_unknown_attribute():
    assert "tl" in dir(td)
    with pytest.raises(AttributeError, match="pp"):
        td.pp  # noqa: B018
