"""Sphinx settings. The build needs no network, so it links to no other project's manual."""

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml
from sphinx_gallery.sorting import ExplicitOrder

import sklearn_areascale

project = "sklearn_areascale"
release = version = sklearn_areascale.__version__
copyright = "2026, the sklearn_areascale developers"

extensions = ["sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc", "sphinx_gallery.gen_gallery"]
templates_path = ["_templates"]
exclude_patterns = ["_build", "_templates"]
default_role = "literal"

autodoc_typehints = "none"
numpydoc_show_class_members = False

# Every example is shown, and those named plot_*.py are also run.
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "filename_pattern": r"[\\/]plot_",
    "ignore_pattern": r"demo\.py",
    "within_subsection_order": ExplicitOrder(
        ["plot_coins.py", "plot_particles.py", "plot_scribbles.py", "plot_texture_classifiers.py", "*"]
    ),
    "remove_config_comments": True,
    "download_all_examples": False,
    "write_computation_times": False,
    "abort_on_example_error": True,
}

html_theme = "pydata_sphinx_theme"
html_math_renderer = "mathml"
html_title = project
html_show_sourcelink = False
html_theme_options = {
    "navbar_align": "left",
    "secondary_sidebar_items": [],
    "header_links_before_dropdown": 7,
}
html_sidebars = {
    "index": [],
    "getting_started": [],
    "contributing": [],
    "architecture": [],
    "auto_examples/index": [],
}


def write_mathml(writer, node):
    writer.body.append(tex2mathml(node.astext(), as_block=isinstance(node, nodes.math_block)))
    raise nodes.SkipNode


def plain_text(app, env, node, text):
    """Inherited docstrings refer to pages of scikit-learn's manual."""
    return text if node["reftarget"] == "accuracy_score" else None


def setup(app):
    app.connect("missing-reference", plain_text)
    # Browsers draw MathML themselves. Sphinx's default, MathJax, shows raw TeX to a reader who is offline.
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))
