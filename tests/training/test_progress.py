"""The progress bar in hosts other than a terminal."""

import io
import sys
import types

import pytest
import tqdm.auto

import annc
from annc._training import progress


class Log:
    def write(self, text): ...


def closed():
    (file := io.StringIO()).close()
    return file


@pytest.mark.parametrize(
    ("stderr", "show"), [(Log(), "auto"), (Log(), True), (closed(), "auto"), (None, "auto")]
)
def test_stderr_may_be_anything(net, data, monkeypatch, stderr, show):
    monkeypatch.setattr(sys, "stderr", stderr)
    assert annc.Trainer(net).fit(*data, epochs=2, progress=show).epochs == 2


@pytest.fixture
def notebook(monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", types.ModuleType("ipykernel"))


def test_a_widget_is_full_after_an_early_stop(net, data, notebook, monkeypatch, capsys):
    """tqdm turns a widget red if it is closed short of its total."""
    monkeypatch.setattr(progress, "find_spec", lambda name: object())
    annc.Trainer(net).fit(*data, epochs=9, progress=True, callback=lambda r: r.epochs == 2)
    assert "epoch 2/2" in capsys.readouterr().err


def test_a_notebook_without_widgets_gets_text(net, data, notebook, monkeypatch, capsys):
    monkeypatch.setattr(progress, "find_spec", lambda name: None)
    monkeypatch.delattr(tqdm.auto, "tqdm")  # it would warn
    annc.Trainer(net).fit(*data, epochs=9, progress=True)
    assert "epoch 9/9" in capsys.readouterr().err
