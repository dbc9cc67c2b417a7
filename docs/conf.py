from importlib.metadata import version as installed_version

project = "tissuedyn"
author = "The tissuedyn developers"
copyright = f"2027, {author}"
release = installed_version(project)

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
exclude_patterns = ["_build", "_results", "**.ipynb_checkpoints"]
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
napoleon_custom_sections = [("Returns", "Returns")]

html_theme = "furo"
html_title = project
html_static_path = ["_static"]
