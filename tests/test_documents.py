"""The examples, the code in the documents, and the benchmark command all run."""

import json
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot
from optional import import_onnxruntime

import annc

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
CODE = re.compile(r"```python\n(.*?)```(?:\n+```text\n(.*?)```)?", re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if CODE.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_a_pages_code_runs_and_prints_what_it_shows(page, capsys, monkeypatch, tmp_path, figures):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code, shown in CODE.findall(page.read_text("utf-8")):
        if "import onnxruntime" in code:
            import_onnxruntime()
        exec(code, names)
        assert capsys.readouterr().out.split() == shown.split()


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


@pytest.fixture
def figures(monkeypatch):
    """Draws them off the screen."""
    pyplot.switch_backend("agg")
    monkeypatch.setattr(pyplot, "show", lambda: pyplot.gcf().canvas.draw())
    yield
    pyplot.close("all")


@pytest.fixture
def example(figures):
    """Runs an example, and returns its variables."""
    return lambda name: runpy.run_path(ROOT / "examples" / f"{name}.py")


def test_digits_example(example):
    assert example("digits")["accuracy"] > 0.96


def test_activations_example(example):
    assert example("activations")["axes"][0, 2].lines[0].get_ydata()[500] == 0.5


def test_perceptron_example(example):
    assert list(example("perceptron")["learned"].values()) == [True, True, False, True]


def test_xor_example(example):
    names = example("xor")
    for net in names["learned"], names["built"]:
        assert net.predict(names["X"]).round().ravel().tolist() == names["y"]


def test_widrow_hoff_example(example):
    names = example("widrow_hoff")
    assert names["path"][-1] == pytest.approx(names["COEFFICIENTS"], abs=0.03)


def test_faster_learning_example(example):
    plain, *others = example("faster_learning")["results"].values()
    assert all(result.epochs < plain.epochs / 10 for result in others)


def test_table_example(example):
    assert example("table")["accuracy"] > 0.8


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no cc on the PATH")
def test_c_export_example(example):
    assert example("c_export")["difference"] < 1e-5


def test_claim_frequency_example(example):
    names = example("claim_frequency")
    assert names["explained"] > 0.75 * names["best"]


def test_forecast_band_example(example):
    assert example("forecast_band")["covered"] == pytest.approx(0.9, abs=0.04)


def test_cart_pole_example(example):
    assert example("cart_pole_dqn")["steps"] >= 475


def test_xor_restarts_example(example):
    names = example("xor_restarts")
    assert 0.6 < len(names["epochs"]) / 10_000 < 1
    assert names["epochs"].std() > 30


def test_cart_pole_evolution_example(example):
    assert example("cart_pole_evolution")["steps"] >= 495


def test_benchmark_command(tmp_path):
    command = [sys.executable, "-m", "bench", "--quick", "--json", tmp_path / "figures.json"]
    printed = subprocess.run(
        command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True
    ).stdout
    figures = json.loads((tmp_path / "figures.json").read_text())
    assert "8-32-32-1" in printed
    training = next(rows for title, rows in figures.items() if title.startswith("Training"))
    assert {"annc", "Python", "numpy", "scikit-learn", "% of peak"} <= set(training[0])


def test_benchmark_refuses_a_contender_that_computes_something_else(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from bench import agreement, workloads
    from bench.contenders import with_annc

    monkeypatch.setattr(with_annc, "MOMENTUM", 0.8)
    with pytest.raises(AssertionError, match="annc differs"):
        agreement.agreeing({"annc": with_annc}, "training", workloads.TRAINING[1])


def test_the_reference_and_the_stub_have_every_public_name():
    listed = re.findall(r"^   (\w+)$", (ROOT / "docs" / "api.md").read_text("utf-8"), re.MULTILINE)
    assert sorted([*listed, "__version__"]) == sorted(annc.__all__)
    stub = Path(annc.__file__).with_suffix(".pyi").read_text("utf-8")
    assert set(re.findall(r'"(\w+)"', stub)) == set(annc.__all__)
