"""Saving to and loading from files of every kind."""

import bz2
import gzip
import io
import lzma
import os
import shutil

import numpy as np
import pytest

import annc


@pytest.mark.parametrize("opener", [gzip.open, bz2.open, lzma.open, open])
@pytest.mark.parametrize("mode", ["wb", "ab"])
def test_a_model_goes_through_a_file_whose_seek_is_limited(net, tmp_path, opener, mode):
    with opener(tmp_path / "net", mode) as file:
        annc.save(net, file)
    annc.save(net, plain := io.BytesIO())
    with opener(tmp_path / "net", "rb") as file:
        assert file.read() == plain.getvalue()
    with opener(tmp_path / "net", "rb") as file:
        assert np.array_equal(annc.load(file).parameters, net.parameters)


def test_an_unbuffered_file_may_take_a_little_at_a_time(net):
    class Slow(io.RawIOBase):
        def write(self, data):
            return received.write(data[:100])

    received = io.BytesIO()
    annc.save(net, Slow())
    assert np.array_equal(annc.load(received).parameters, net.parameters)


def test_a_read_only_file_is_not_replaced(net, tmp_path):
    (path := tmp_path / "net").write_bytes(b"old")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="net"):
        annc.save(net, path)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (b"old", ["net"])


@pytest.mark.parametrize("may_chown", [True, False])
def test_the_owner_is_kept(net, tmp_path, monkeypatch, may_chown):
    (path := tmp_path / "net").write_bytes(b"old")
    try:
        shutil.chown(path, 1234, 1234)
    except PermissionError, AttributeError:
        pytest.skip("only root can make a file of another user's")

    def refuse(*arguments):
        raise PermissionError

    if not may_chown:
        monkeypatch.setattr(shutil, "chown", refuse)
    annc.save(net, path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 1234)
    assert annc.load(path).sizes == net.sizes
