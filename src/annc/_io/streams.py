"""Gives zipfile a file that it can seek in, whatever the user passed.

`seekable()` cannot be trusted: a gzip file says yes, and so does one opened to append.
"""

import errno
import io
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

_CHUNK = 1 << 24


def seekable_source(file: IO[bytes], limit: int) -> IO[bytes]:
    """The file itself if it is plain, or else a copy that ends soon after the limit."""
    if isinstance(getattr(file, "raw", file), io.FileIO | io.BytesIO) and file.seekable():
        return file
    copy = io.BytesIO()
    while copy.tell() <= limit and (chunk := file.read(_CHUNK)):
        copy.write(chunk)
    return copy


@contextmanager
def appending(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """A buffer that is written to the file once it is complete."""
    yield (buffer := io.BytesIO())
    rest = buffer.getbuffer()
    while rest:
        chunk = bytes(rest[:_CHUNK])
        written = file.write(chunk)  # an unbuffered file may take only a part
        rest = rest[written if isinstance(file, io.RawIOBase) and written else len(chunk) :]
    if hasattr(file, "flush"):
        file.flush()


@contextmanager
def replacing(path: str) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path`, its owner and its permissions once it is complete."""
    if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe is not replaced
        with open(path, "wb") as stream, appending(stream) as buffer:
            yield buffer
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".annc-{secrets.token_hex(8)}.part")
    try:
        # The mode is asked too, because root has access to everything.
        if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        with open(partial, "xb") as file:
            can_replace = not target.exists() or _copy_ownership(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        if can_replace:
            partial.replace(target)
        else:
            shutil.copyfile(partial, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), path) from None
    finally:
        partial.unlink(missing_ok=True)


def _copy_ownership(source: Path, copy: Path) -> bool:
    """Whether that was allowed. If not, only its writer may read the copy."""
    wanted, given = source.stat(), copy.stat()
    if (wanted.st_uid, wanted.st_gid) != (given.st_uid, given.st_gid):
        try:
            shutil.chown(copy, wanted.st_uid, wanted.st_gid)
        except OSError:
            copy.chmod(0o600)
            return False
    shutil.copymode(source, copy)
    return True
