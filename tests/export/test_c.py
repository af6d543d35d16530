"""Headers: networks' answers, compilers' warnings, the stack, and users' text."""

import re
import subprocess

import numpy as np
import pandas as pd
import pytest
from running import WARNINGS, Compiled, compiler, predict_in_c

import annc
from annc._export.c import header
from annc._nn.activations import HIDDEN_ACTIVATIONS

TEXTS = ['say "hi"', "*/ #error /*", "end\\", "??/", "???=", "naïve 東京 😀", "a\nb", "%s @ REAL ~"]
TEXTS += ["1\x012", "x" * 5000, "/*/"]


@pytest.mark.parametrize("real", ["float32", "float64"])
@pytest.mark.parametrize("output", ["linear", "softmax", "exp"])
def test_every_activation_and_every_remainder_of_a_width(output, real, rng, tmp_path):
    smooth = [each for each in HIDDEN_ACTIVATIONS if each not in ("step", "sign")]
    sizes = [3, 1, 2, 4, 7, 8, 13, 16, 19, 32, 45, 6, 5, 3]
    for hidden in smooth, smooth[::-1], ["step"], ["sign"]:
        shape = [3, *sizes[-len(hidden) - 1 :]]
        net = annc.Network(shape, hidden=hidden, output=output, dtype=real, seed=1)
        X = rng.normal(0, 2, (30, 3)).astype(real)
        compiled, tolerance = Compiled(net, tmp_path), 1e-4 if real == "float32" else 1e-12
        assert compiled.predict(X) == pytest.approx(net.predict(X), rel=tolerance, abs=tolerance)
        assert ("double" in compiled.header) == (real == "float64")


def test_tanh_is_exact_to_rounding_at_every_size(tmp_path):
    x = np.geomspace(1e-20, 1e20, 4000, dtype=np.float32)
    X = np.r_[x, -x][:, None]
    compiled = Compiled(annc.Network.from_weights([[[1]]], output="tanh"), tmp_path)
    assert compiled.predict(X) == pytest.approx(np.tanh(X.astype(float)), rel=6e-7, abs=0)


@pytest.mark.parametrize(("offset", "size"), [(9e5, 4), (1.7e9, 8)])
def test_the_scaling_keeps_its_precision(offset, size, rng, tmp_path):
    X = (offset + 100 * rng.standard_normal((50, 2))).astype(f"f{size}")
    net = annc.Network([2, 8, 1], seed=0).fit_scaling(X, 1e9 + X[:, 0].astype(float))
    compiled = Compiled(net, tmp_path)
    assert (compiled.size("input_bytes"), compiled.size("output_bytes")) == (size, 8)
    assert compiled.predict(X) == pytest.approx(net.predict(X), abs=1e-3, rel=0)
    assert Compiled(net, tmp_path, input_dtype="float64").size("input_bytes") == 8


@pytest.fixture(scope="module")
def awkward():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.choice(TEXTS, 300) for name in TEXTS} | {"x": rng.random(300)})
    types = dict.fromkeys(TEXTS, "category")
    model = annc.MLPClassifier((8,), column_types=types, max_iter=3, n_networks=2, random_state=0)
    return model.fit(X, X[TEXTS[0]]), X


def test_users_text_stays_text(awkward, tmp_path):
    model, X = awkward
    compiled = Compiled(model, tmp_path)
    assert predict_in_c(compiled, X) == pytest.approx(model.predict_proba(X), abs=1e-5)
    assert [compiled.name("column", i) for i in range(-1, len(TEXTS))] == [None, *TEXTS]
    assert [compiled.name("class", i) for i in range(len(TEXTS) + 1)] == [*sorted(TEXTS), None]
    assert sorted(compiled.code(0, each) for each in [*TEXTS, "new"]) == [*range(-1, len(TEXTS))]


def test_any_number_for_a_code_is_safe(awkward, tmp_path):
    compiled = Compiled(awkward[0], tmp_path)
    X = np.array([-1, -7, 1e30, np.inf, -np.inf, len(TEXTS)])[:, None].repeat(len(TEXTS) + 1, 1)
    X[:, -1] = 0.5
    assert len(np.unique(compiled.predict(X), axis=0)) == 1


@pytest.mark.parametrize("name", ["gcc", "clang"])
@pytest.mark.parametrize("language", [["-xc", "-std=c99"], ["-xc++", "-std=c++11"]], ids=str)
def test_models_share_a_program_without_warnings_or_state(name, language, awkward, data, tmp_path):
    quantiles = annc.MLPRegressor((5,), loss="quantile", quantile=[0.1, 0.9], max_iter=1)
    models = {
        "a": awkward[0],
        "a_network": quantiles.fit(*data),
        "Net": annc.Network([3, 23, 2], hidden="tanh", output="softmax"),
        "p": annc.Perceptron().fit(np.eye(3), [*"abc"]),
    }
    source = ""
    for key, model in models.items():
        (tmp_path / f"{key}.h").write_text(annc.to_c(model, key))
        source += f'#include "{key}.h"\n#include "{key}.h"\n'
        source += (
            f"void run_{key}(const {key}_input *x, {key}_output *y) {{ {key}_predict(x, y); }}\n"
        )
    (tmp_path / "program.c").write_text(source)
    flags = [*language, *WARNINGS, "-Wdouble-promotion", "-Wshadow", "-O2", "-c", "-fstack-usage"]
    subprocess.run([compiler(name), *flags, "program.c"], cwd=tmp_path, check=True)
    symbols = subprocess.check_output([compiler("nm"), "program.o"], cwd=tmp_path, text=True)
    assert not re.findall(r" [bBC] |alloc", symbols)
    frames = [
        int(line.split("\t")[1]) for line in (tmp_path / "program.su").read_text().splitlines()
    ]
    assert max(frames) < int(re.search(r"STACK_BYTES (\d+)", (tmp_path / "a.h").read_text())[1])


@pytest.mark.parametrize("name", ["", "2fast", "a b", "a-b", "int", "é", "a\n", "a;int b"])
def test_a_name_must_be_an_identifier(name, net):
    with pytest.raises(ValueError, match="name must be a C identifier"):
        annc.to_c(net, name)


def test_a_model_too_large_for_a_header_is_refused(net, monkeypatch):
    monkeypatch.setattr(header, "MAX_CONSTANTS", 44)
    with pytest.raises(ValueError, match="may hold 44 weights, and this needs 45"):
        annc.to_c(net, "m")
