"""Sphinx's settings for the site that `make docs` builds."""

import tomllib
from pathlib import Path

from sphinx.application import Sphinx

project = "pepd_pymoo"
author = project_copyright = "The pepd_pymoo developers"
pyproject = Path(__file__).parents[1] / "pyproject.toml"
release = tomllib.loads(pyproject.read_text("utf-8"))["project"]["version"]

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
templates_path = ["_templates"]
exclude_patterns = ["_templates"]
myst_heading_anchors = 4
smartquotes = False  # Readers copy "quoted values" and --options from the text.

default_role = "py:obj"
autodoc_member_order = "groupwise"
autodoc_preserve_defaults = True
autodoc_typehints = "none"  # The docstrings give the types, in the user's words.
napoleon_custom_sections = [("Attributes", "params_style")]
toc_object_entries_show_parents = "hide"
napoleon_use_rtype = False

html_theme = "furo"
html_title = f"{project} {release}"
html_copy_source = False
html_show_search_summary = False  # Browsers refuse to fetch the excerpts from disk.


def list_keys(
    app: Sphinx, what: str, name: str, obj: object, options: object, lines: list[str]
) -> None:
    """Describe a table such as ERRORS or a limit, whose docstring is only that of its type."""
    if isinstance(obj, dict | tuple):
        lines[:] = ["Holds " + ", ".join(f'``"{key}"``' for key in obj) + ".", ""]
    elif isinstance(obj, int):
        lines[:] = [f"The limit is {obj:,}.", ""]


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-docstring", list_keys)
