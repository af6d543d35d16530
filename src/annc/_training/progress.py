"""The progress bar. tqdm is imported only when a bar appears."""

import math
import sys
import threading
import time
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from .._utils.checks import check_choice

_SECONDS_BEFORE_AUTOMATIC_BAR = 1.0
_LAYOUT = "{l_bar}{bar}| epoch {n:.0f}/{total:.0f} [{elapsed}<{remaining}{postfix}]"


def seconds_before_bar(progress: bool | str, name: str = "progress") -> float:
    if isinstance(progress, bool):
        return 0.0 if progress else math.inf
    check_choice(name, progress, ("auto",), "True or False")
    try:
        on_terminal = sys.stderr.isatty()
    except AttributeError, ValueError:  # it may be None, a logger, or closed
        on_terminal = False
    return _SECONDS_BEFORE_AUTOMATIC_BAR if on_terminal or _in_notebook() else math.inf


def _in_notebook() -> bool:
    return "ipykernel" in sys.modules


def _open_bar(epochs: int, done: float, is_widget: bool) -> Any:
    tqdm = import_module("tqdm.auto" if is_widget else "tqdm.std").tqdm

    # By default tqdm leaves a monitor thread running, and fixes multiprocessing's start method.
    bar: Any = type("Bar", (tqdm,), {"monitor_interval": 0, "_lock": threading.RLock()})
    return bar(total=epochs, initial=done, bar_format=_LAYOUT, miniters=0)


class Progress:
    def __init__(self, epochs: int, delay: float) -> None:
        self._epochs = epochs
        self._due = time.monotonic() + delay
        self._bar: Any = None
        self._is_widget = False

    def show(self, epochs_done: float, **figures: float) -> None:
        if self._bar is None:
            if time.monotonic() < self._due:
                return
            # Without ipywidgets, tqdm.auto would warn before it gave the text bar.
            self._is_widget = _in_notebook() and find_spec("ipywidgets") is not None
            self._bar = _open_bar(self._epochs, epochs_done, self._is_widget)
        if figures:
            self._bar.set_postfix(figures, refresh=False)
        self._bar.update(epochs_done - self._bar.n)

    def close(self, has_failed: bool = False) -> None:
        if self._bar is not None:
            if self._is_widget and not has_failed:  # or ending early would turn it red
                self._bar.total = self._bar.n
            self._bar.close()
