from importlib.metadata import version as installed_version

from docutils.nodes import SkipNode, math_block
from docutils.utils.math.latex2mathml import tex2mathml

project = "tissuedyn"
author = "The tissuedyn developers"
copyright = f"2027, {author}"
release = installed_version(project)

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
exclude_patterns = ["_build", "**.ipynb_checkpoints"]
templates_path = ["_templates"]
default_role = "literal"

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_execution_mode = "off"

autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_google_docstring = False
napoleon_use_rtype = False
# Returns sections are prose about what is written where, not lists of types.
napoleon_custom_sections = ["Returns"]

html_theme = "furo"
html_title = project
html_static_path = ["_static"]
html_math_renderer = "mathml"


def write_mathml(translator, node):
    translator.body.append(tex2mathml(node.astext(), as_block=isinstance(node, math_block)))
    raise SkipNode


def setup(app):
    # MathJax would load from the web, and leave the formulas raw for a reader who is offline.
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))
