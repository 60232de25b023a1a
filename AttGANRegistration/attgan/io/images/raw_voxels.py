"""A header and its voxels in a file that may be gzipped, as NIfTI, Analyze and MGH store them."""

from __future__ import annotations

import gzip
import io
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from nibabel.volumeutils import array_from_file

from attgan.errors import InputError
from attgan.io.images import checksums, limits

_BEST_GZIP_RATIO = 1032


def read_start(path: Path, length: int) -> bytes:
    with _opened(path) as stream:
        return stream.read(length)


def length_of(path: Path) -> int:
    """In bytes, once unpacked."""
    with _opened(path) as stream:
        return stream.seek(0, io.SEEK_END)


def read_voxels(path: Path, shape: tuple[int, ...], dtype: np.dtype, offset: int) -> np.ndarray:
    most_bytes = path.stat().st_size * (_BEST_GZIP_RATIO if _is_gzipped(path) else 1)
    if offset + math.prod(shape) * dtype.itemsize > most_bytes:  # nibabel would take the memory first.
        raise InputError(limits.CUT_SHORT)
    with _opened(path) as stream:
        try:
            voxels = array_from_file(shape, dtype, stream, offset, order="C", mmap=False)
        except OSError as error:
            if error.errno is None:  # nibabel's own complaint about too few bytes
                raise InputError(limits.CUT_SHORT) from error
            raise
        stream.seek(0, io.SEEK_END)  # gzip compares its checksum only on reaching the end.
    return voxels.astype(dtype.newbyteorder("="), copy=False)


def _is_gzipped(path: Path) -> bool:
    return path.suffix.lower() in (".gz", ".mgz")


@contextmanager
def _opened(path: Path) -> Iterator[io.BufferedIOBase]:
    try:
        with gzip.open(path) if _is_gzipped(path) else path.open("rb") as stream:
            yield stream
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{checksums.DAMAGED} ({error})") from error
