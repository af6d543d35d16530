"""Every file and pickle that a release stored still gives the answers that it gave then."""

import io
import pickle
import re

import corpus
import numpy as np
import pytest
import samples

import annc

FILES = sorted(corpus.STORE.glob("*.annc"))


def saved_again(path):
    annc.save(annc.load(path), file := io.BytesIO())
    return annc.load(io.BytesIO(file.getvalue()))


def unpickled(path):
    return pickle.loads(path.with_suffix(".pickle").read_bytes())


@pytest.mark.parametrize("load", [annc.load, unpickled, saved_again])
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_stored_model_predicts_and_resumes_as_it_did(path, load):
    record, model = annc.read_metadata(path), load(path)
    found = corpus.answers(model, record["X"], record["y"])
    shown = repr(model)
    if ".v1." in path.name:  # the values that keep its behaviour are not the defaults
        shown = re.sub(r", target_range=None|verbose=False, ", "", shown)
    assert shown.partition(" at 0x")[0] == record["repr"].partition(" at 0x")[0]
    assert found.keys() == record["answers"].keys()
    for name, expected in record["answers"].items():
        if name == "resumed" and samples.restarts_differently(model, path):
            assert np.isfinite(found[name]).all()
        elif expected.dtype.kind == "f":
            # Another instruction set rounds differently, and training magnifies that.
            rel = 1e-3 if name == "resumed" else 2e-5
            floor = rel * max(1, np.median(abs(expected)))
            assert found[name] == pytest.approx(expected, rel=rel, abs=floor)
        else:
            np.testing.assert_array_equal(found[name], expected, strict=True)


def test_every_case_is_stored_in_the_present_version():
    stored = {path.name for path in FILES}
    assert {f"{name}.v{corpus.FORMAT_VERSION}.annc" for name in corpus.CASES} <= stored
