"""PyInstaller finds the hook in this folder through an entry point."""


def get_hook_dirs() -> list[str]:
    return list(__path__)
