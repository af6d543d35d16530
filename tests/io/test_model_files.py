"""Saving and loading: the same model comes back, and an old file is never half replaced."""

import copy
import datetime
import decimal
import io
import json
import os
import pickle
import zipfile

import numpy as np
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st

import annc
from annc import _persistence


def through_a_file(model, **options):
    file = io.BytesIO()
    annc.save(model, file, **options)
    file.seek(0)
    return file


@pytest.mark.parametrize("name", samples.MAKERS)
def test_every_copy_behaves_with_the_same_bits(name):
    model = samples.MAKERS[name]()
    for twin in annc.load(through_a_file(model)), pickle.loads(pickle.dumps(model)):
        assert type(twin) is type(model)
        assert repr(twin) == repr(model)
        assert np.array_equal(samples.behaviour(twin), samples.behaviour(model))
        assert through_a_file(twin).read() == through_a_file(model).read()


@pytest.mark.parametrize("name", ["adam", "momentum", "adaptive", "rprop", "marquardt"])
def test_a_loaded_trainer_continues_as_an_uninterrupted_one(name, simd):
    trainer = samples.MAKERS[name]()
    loaded = annc.load(through_a_file(trainer))
    results = [each.fit(samples.X, samples.Y, epochs=8) for each in (trainer, loaded)]
    assert np.array_equal(results[0].loss, results[1].loss)
    assert np.array_equal(trainer.network.parameters, loaded.network.parameters)


@pytest.mark.parametrize("path", sorted(samples.STORE.glob("*.annc")), ids=lambda path: path.name)
def test_stored_files_open_on_every_instruction_set(path, simd):
    expected = annc.read_metadata(path)["behaviour"]
    found = samples.behaviour(model := annc.load(path))
    compared = len(expected) // 2 + 1 if samples.restarts_differently(model, path) else None
    assert found[:compared] == pytest.approx(expected[:compared], rel=1e-3, abs=1e-3)


def test_every_kind_has_a_stored_file_of_the_present_version():
    stored = samples.STORE.glob(f"*.v{_persistence.FORMAT_VERSION}.annc")
    assert {type(annc.load(path)).__name__ for path in stored} == set(_persistence.KINDS)


@pytest.mark.parametrize("kind", [annc.MLPClassifier, annc.MLPRegressor, annc.Perceptron])
def test_the_schema_has_a_value_for_each_parameter_that_a_file_lacks(kind):
    bare = _persistence.restore(
        kind.__name__, _persistence.FORMAT_VERSION, {"parameters": {}, "learned": None}
    )
    assert vars(bare).keys() == kind().get_params().keys()


def test_a_file_can_be_read_without_annc(net):
    with zipfile.ZipFile(through_a_file(net)) as archive:
        state = json.loads(archive.read("model.json"))["model"]["value"]
        with archive.open(f"arrays/{state['parameters']['value']}.npy") as member:
            assert np.array_equal(np.load(member, allow_pickle=False), net.parameters)
    assert state["sizes"] == [3, 9, 2]


_PLAIN = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text()
    | st.binary()
    | st.dates()
    | st.datetimes(timezones=st.sampled_from([None, datetime.UTC]))
    | st.just(decimal.Decimal("1.50"))
)
_KEYS = st.sampled_from(["$", "value", "name", 1, (2, "x")])
_NESTED = st.recursive(
    _PLAIN, lambda each: st.lists(each) | st.tuples(each, each) | st.dictionaries(_KEYS, each)
)


@given(st.dictionaries(_KEYS, _NESTED))
@pytest.mark.repetitive
def test_metadata_comes_back(metadata):
    file = through_a_file(annc.Network([1, 1]), metadata=metadata)
    assert annc.read_metadata(file) == metadata


def test_a_failed_save_keeps_the_old_file(net, tmp_path, monkeypatch):
    def fill_the_disk(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model.annc"
    annc.save(net, path)
    before = path.read_bytes()
    with pytest.raises(TypeError, match="cannot hold the set"):
        annc.save(net, path, metadata={"tags": {1}})
    monkeypatch.setattr(os, "fsync", fill_the_disk)
    with pytest.raises(OSError, match=r"No space.*model\.annc"):
        annc.save(annc.Network([1, 1]), path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions and links")
def test_replacing_a_file_keeps_its_permissions_and_links(net, tmp_path):
    path, link = tmp_path / "private.annc", tmp_path / "latest.annc"
    path.touch(0o600)
    link.symlink_to(path)
    annc.save(net, link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert annc.load(str(path)).sizes == net.sizes


def test_a_pipe_can_carry_a_model(net):
    reading, writing = os.pipe()
    with open(reading, "rb") as source:
        with open(writing, "wb") as sink:
            annc.save(net, sink)
        assert np.array_equal(annc.load(source).parameters, net.parameters)


def test_a_callback_may_save_the_trainer(net, data):
    trainer, files = annc.Trainer(net, seed=0), []
    trainer.fit(*data, epochs=4, callback=lambda _: files.append(through_a_file(trainer)))
    resumed = annc.load(files[1])
    resumed.fit(*data, epochs=2)
    assert np.array_equal(resumed.network.parameters, net.parameters)


def test_a_trainer_and_its_network_stay_linked_in_one_copy(net):
    twin, trainer = copy.deepcopy([net, annc.Trainer(net)])
    assert trainer.network is twin is not net


class Labelled(annc.Network):
    pass


def test_a_subclass_pickles_with_its_own_attributes():
    net = Labelled([1, 1])
    net.label, net._trainer = "pump 4", annc.Trainer(net)
    twin = pickle.loads(pickle.dumps(net))
    assert (type(twin), twin.label, twin._trainer.network) == (Labelled, "pump 4", twin)
    with pytest.raises(TypeError, match="model must be one of annc's"):
        through_a_file(net)


def test_a_pickle_from_a_newer_annc_is_refused(net, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(_persistence, "FORMAT_VERSION", _persistence.FORMAT_VERSION + 1)
        newer = pickle.dumps(net)
    with pytest.raises(annc.FormatError, match="newer annc"):
        pickle.loads(newer)


def test_wrong_arguments(net, tmp_path):
    with pytest.raises(TypeError, match="binary file"):
        annc.save(net, io.StringIO())
    with pytest.raises(TypeError, match="model must be"):
        annc.save(tmp_path / "model.annc", net)
    with pytest.raises(TypeError, match="metadata"):
        annc.save(net, io.BytesIO(), metadata="notes")
    with pytest.raises(FileNotFoundError, match="absent"):
        annc.load(tmp_path / "absent.annc")
