"""The checksums of compressed voxels. ITK stops unpacking once it has enough bytes, before it comes to them."""

from __future__ import annotations

import io
import re
import zlib
from pathlib import Path
from typing import BinaryIO

import numpy as np

from attgan.errors import InputError
from attgan.io.images.text_headers import header_text, read_detached_header

DAMAGED = "the compressed data is truncated or damaged"
_COMPRESSED = re.compile(rb"^(encoding: *(gz|gzip)\s*$|CompressedData *= *[t1])", re.MULTILINE | re.IGNORECASE)
_SKIPPED_LINES = re.compile(rb"^line ?skip: *(\d+)", re.MULTILINE | re.IGNORECASE)
_SKIPPED_BYTES = re.compile(rb"^HeaderSize *= *(\d+)", re.MULTILINE)
_ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS
_GZIP_START = b"\x1f\x8b"
_BLOCK = 1 << 16  # bytes, which unpack to at most a thousand times as many


def require_sound_voxels(path: Path, voxels: np.ndarray) -> None:
    """For a NRRD or MetaImage file, and what ITK read from it."""
    header = header_text(path)
    if not _COMPRESSED.search(header):
        return
    detached = read_detached_header(path)
    lines = _SKIPPED_LINES.search(header)
    skipped = _SKIPPED_BYTES.search(header)
    for file in detached.files if detached else (path,):
        with file.open("rb") as stream:
            if _ends_in_checksum_of(stream, voxels, is_gzip=header.startswith(b"NRRD")):
                return
            stream.seek(int(skipped[1]) if skipped else 0 if detached else len(header))
            for _ in range(int(lines[1]) if lines else 0):
                stream.readline()
            require_sound_stream(stream)


def require_sound_stream(stream: BinaryIO) -> None:
    """Unpack it from where it stands, and keep nothing. One gzip stream may follow another."""
    block = stream.read(_BLOCK)
    while True:
        unpacker = zlib.decompressobj(_ZLIB_OR_GZIP)
        while block and not unpacker.eof:
            try:
                unpacker.decompress(block)
            except zlib.error as error:
                raise InputError(f"{DAMAGED} ({error})") from error
            block = unpacker.unused_data + stream.read(_BLOCK)
        if not unpacker.eof:
            raise InputError(DAMAGED)
        if not block.startswith(_GZIP_START):
            return


def _ends_in_checksum_of(stream: BinaryIO, voxels: np.ndarray, is_gzip: bool) -> bool:
    """This spares a second unpacking to all files but the few whose bytes ITK has swapped or skipped.

    gzip's last field, the length, adds nothing to the checksum, and is wrong in segmentations that attgan once wrote.
    """
    stream.seek(max(stream.seek(0, io.SEEK_END) - 8, 0))
    end = stream.read()
    if not is_gzip:
        return zlib.adler32(voxels.data) == int.from_bytes(end[4:], "big")
    stated = int.from_bytes(end[:4], "little")
    # ITK makes the last axis of a sequence the fastest.
    return zlib.crc32(voxels.data) == stated or zlib.crc32(np.moveaxis(voxels, -1, 0).copy().data) == stated
