"""Redraws the pictures that the pages link to: python docs/make_images.py

A picture is the figure of the guide, or else the example, or else the page that has its name.
"""

import re
import runpy
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

from matplotlib import pyplot

DOCS = Path(__file__).parent.absolute()
EXAMPLES = {path.stem: path for path in DOCS.parent.glob("examples/*.py")}
PAGES = {path.stem: path.read_text("utf-8") for path in DOCS.rglob("*.md")}

pyplot.switch_backend("agg")
for name in sorted(set(re.findall(r"images/([\w-]+)\.png", "".join(PAGES.values())))):
    pyplot.show = partial(pyplot.savefig, DOCS / "images" / f"{name}.png", dpi=90)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        if name in EXAMPLES and not (DOCS / "how-to" / f"{name}.md").exists():
            runpy.run_path(EXAMPLES[name])
        elif name in PAGES:  # the others are charts of the benchmarks
            exec("".join(re.findall(r"```python\n(.*?)```", PAGES[name], re.DOTALL)), {})
    pyplot.close("all")
