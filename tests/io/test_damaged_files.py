"""A file that is not as `save` wrote it gets a FormatError, and little memory."""

import contextlib
import hashlib
import io
import json
import pickle
import random
import re
import tracemalloc
import warnings
import zipfile

import numpy as np
import pytest
import samples

import annc

_ODD_VALUES = [None, True, -1, 0, 1, 2, 10**9, 10**30, 0.5, 1e308, "", "hebb", [], [[]], {}]
# A valid file may still describe a model that does not suit the samples' data. It must then say
# so as it would for bad input, and any other error is a fault.
_SOUND_REFUSALS = "|".join(
    [
        r"^$",
        r"\b\w+ must be .*, got ",  # as in scikit-learn, fit checks the parameters
        r"training diverged|cannot change while training continues",
        r"is not fitted yet",
        r"^y has .*, which is not among",
        r"^X lacks the column",
        r"^column .* in training, but has",
    ]
)


def members_of(model):
    annc.save(model, file := io.BytesIO())
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def sealed(members, compression=zipfile.ZIP_STORED):
    """An archive with a true checksum, so that only the checks of its content can refuse it."""
    content = {name: each for name, each in members.items() if name != "sha256"}
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        for name, each in content.items():
            archive.writestr(name, each)
        archive.writestr("sha256", hashlib.sha256(b"".join(content.values())).hexdigest())
    return file


def edited(model, edit):
    members = members_of(model)
    document = json.loads(members["model.json"])
    edit(document)
    return sealed(members | {"model.json": json.dumps(document).encode()})


def as_npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def places_in(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from places_in(node[key])


@contextlib.contextmanager
def little_memory():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def load_and_use(file):
    """Whether it was refused. What does load must predict, and may refuse only to train."""
    try:
        with little_memory():
            model = annc.load(file)
    except annc.FormatError:
        return True
    assert members_of(annc.load(sealed(members_of(model)))) == members_of(model)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            numbers, message = samples.behaviour(model), ""
        except (ValueError, TypeError, annc.DivergenceError) as error:
            numbers, message = [], str(error)
    assert not np.isnan(numbers).any()
    assert re.search(_SOUND_REFUSALS, message), message
    return False


@pytest.mark.parametrize("name", samples.MAKERS)
def test_changed_bytes_never_give_another_model(name, tmp_path):
    chance, path = random.Random(name), tmp_path / "model.annc"
    annc.save(model := samples.MAKERS[name](), path)
    whole, members = path.read_bytes(), members_of(model)
    for trial in range(150):
        damaged, place = bytearray(whole), chance.randrange(len(whole))
        if trial % 5 == 0:
            del damaged[place : chance.choice([place + 1, len(whole)])]
        else:
            damaged[place] ^= chance.randrange(1, 256)
        path.write_bytes(damaged)
        with contextlib.suppress(annc.FormatError):  # some bytes of a zip, such as dates, are idle
            assert members_of(annc.load(path)) == members


@pytest.mark.parametrize("name", samples.MAKERS)
def test_inconsistent_values_are_refused_or_harmless(name):
    chance, model = random.Random(name), samples.MAKERS[name]()

    def mutate(document):
        parent, key = chance.choice(list(places_in(document["model"])))
        if chance.random() < 0.2:
            del parent[key]
        else:
            parent[key] = chance.choice(_ODD_VALUES)

    assert sum(load_and_use(edited(model, mutate)) for _ in range(75)) > 25


@pytest.mark.parametrize("name", samples.MAKERS)
def test_inconsistent_arrays_are_refused_or_harmless(name):
    members, refused = members_of(samples.MAKERS[name]()), 0
    arrays = [each for each in members if each.endswith(".npy")]
    for member in random.Random(name).sample(arrays, min(len(arrays), 20)):
        array = np.load(io.BytesIO(members[member]))
        others = [array.ravel()[:-1], array[None], array.astype("U3"), np.zeros_like(array)]
        if array.dtype.kind in "iuf":
            others += [
                np.full(array.shape, np.nan),
                np.full(array.shape, 2**40),
                ~array.clip(-9, 9).astype(int),
            ]
        refused += sum(load_and_use(sealed(members | {member: as_npy(each)})) for each in others)
    assert refused


def test_an_altered_array_fails_the_checksum(net):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in (
            members_of(net) | {"arrays/0.npy": as_npy(net.parameters + 1)}
        ).items():
            archive.writestr(name, content)
    with pytest.raises(annc.FormatError, match="altered"):
        annc.load(file)


def test_a_newer_file_says_so(net):
    with pytest.raises(annc.FormatError, match=r"version 99.*newer annc"):
        annc.load(edited(net, lambda document: document.update(version=99)))


def test_huge_claims_allocate_nothing(net):
    members = members_of(net)
    header = members["arrays/0.npy"].replace(b"(56,), }" + b" " * 9, b"(56000000000,), }")
    files = [
        edited(net, lambda document: document["model"]["value"].update(sizes=[9000, 9000, 2])),
        sealed(members | {"arrays/0.npy": header}),
        sealed(members | {"arrays/0.npy": bytes(50_000_000)}, zipfile.ZIP_DEFLATED),
        sealed(members | {"model.json": b"[" * 200_000}),
    ]
    for file in files:
        with little_memory(), pytest.raises(annc.FormatError):
            annc.load(file)


class Alarm:
    def __reduce__(self):
        return pytest.fail, ("the file's pickle was run",)


def test_no_pickle_is_ever_run(net):
    inside = sealed(members_of(net) | {"arrays/0.npy": as_npy(np.array([Alarm()]))})
    for file in inside, io.BytesIO(pickle.dumps(Alarm())), io.BytesIO():
        with pytest.raises(annc.FormatError):
            annc.load(file)
