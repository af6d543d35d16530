"""Checks that each kernel folder uses only the folders that its root.pyx says it needs.

Cython compiles each folder with just those, and refuses any name that they do not define.
"""

import re
import subprocess
import sys
import tempfile
from graphlib import TopologicalSorter
from pathlib import Path

KERNELS = Path(__file__).parents[1] / "src/annc/_kernels"

needs = {}
for root in KERNELS.glob("*/root.pyx"):
    text = root.read_text()
    needs[root.parent.name] = re.search(r"^# needs:(.*)", text, re.MULTILINE)[1].split()
    files = {path.name for path in root.parent.glob("*.pyx")} - {root.name}
    if files != set(re.findall(r'^include "(.*)"', text, re.MULTILINE)):
        sys.exit(f"{root} must include the files of its folder, and no others")
    for name in files:
        if re.search(r"^include ", (root.parent / name).read_text(), re.MULTILINE):
            sys.exit(f"{root.parent / name} includes a file, which only a root may do")

with tempfile.TemporaryDirectory() as scratch:
    sources = []
    for folder in TopologicalSorter(needs).static_order():  # it refuses a cycle
        sources.append(Path(scratch, f"{folder}_alone.pyx"))
        roots = (f'include "{each}/root.pyx"\n' for each in [*needs[folder], folder])
        sources[-1].write_text("".join(roots))
    paths = "-I", KERNELS, "-I", KERNELS.parents[1]
    directives = "-X", "boundscheck=False,wraparound=False,auto_pickle=False"
    sys.exit(subprocess.call([sys.executable, "-m", "cython", *paths, *directives, *sources]))
