"""Sphinx's settings. From the top folder: python -m sphinx -W docs docs/_build"""

import annc

project, release, copyright = "annc", annc.__version__, "The annc developers"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
templates_path, exclude_patterns = ["_templates"], ["_build", "_templates"]
html_theme, html_title = "furo", f"annc {release}"
myst_heading_anchors = 3
smartquotes = False  # or "auto" could not be copied into code

default_role = "py:obj"  # a public name in backticks becomes a link
autodoc_typehints = "none"  # the docstrings give the types in words
numpydoc_show_class_members = False
numpydoc_attributes_as_param_list = True
