"""annc imports its parts, its schemas and its kernels by name, which PyInstaller cannot see."""

from PyInstaller.utils.hooks import collect_submodules

hiddenimports = [
    *collect_submodules("annc", lambda name: "_pyinstaller" not in name),
    "tqdm.auto",
    "tqdm.std",
]
