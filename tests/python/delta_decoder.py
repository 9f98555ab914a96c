"""An independent decoder for delta rows. It follows "The format" in docs/delta.md and assumes a sound row."""

import struct
from ctypes import CDLL, byref, c_size_t, c_uint64, c_void_p, create_string_buffer
from io import BytesIO

import numpy as np

ZSTD, LZ4 = CDLL("libzstd.so.1"), CDLL("liblz4.so.1")
ZSTD.ZSTD_getFrameContentSize.restype = c_uint64
ZSTD.ZSTD_findFrameCompressedSize.restype = ZSTD.ZSTD_decompress.restype = LZ4.LZ4F_decompress.restype = c_size_t


def unzstd(frame: bytes) -> bytes:
    length = c_size_t(len(frame))
    if ZSTD.ZSTD_findFrameCompressedSize(frame, length) != len(frame):
        raise ValueError("not exactly one zstd frame")
    out = create_string_buffer(ZSTD.ZSTD_getFrameContentSize(frame, length))
    if ZSTD.ZSTD_decompress(out, c_size_t(len(out)), frame, length) != len(out):
        raise ValueError("damaged zstd frame")
    return out.raw


def unlz4(frame: bytes) -> bytes:
    # liblz4 leaves out a content size of 0. Bit 3 of the flags says whether the field is there.
    out = create_string_buffer(int.from_bytes(frame[6:14], "little") if frame[4] & 8 else 0)
    context, written, used = c_void_p(), c_size_t(len(out)), c_size_t(len(frame))
    LZ4.LZ4F_createDecompressionContext(byref(context), 100)  # LZ4F_VERSION
    unfinished = LZ4.LZ4F_decompress(context, out, byref(written), frame, byref(used), None)
    LZ4.LZ4F_freeDecompressionContext(context)
    if unfinished or used.value != len(frame):
        raise ValueError("not exactly one LZ4 frame")
    return out.raw


def read(stream: BytesIO, layout: str) -> tuple[int, ...]:
    return struct.unpack(layout, stream.read(struct.calcsize(layout)))


def block(stream: BytesIO) -> np.ndarray:
    (length,) = read(stream, "<I")
    return np.frombuffer(unzstd(stream.read(length)) if length else b"", np.uint8)


def median(left: np.ndarray, up: np.ndarray, corner: np.ndarray) -> np.ndarray:
    return left + up - np.minimum(np.maximum(corner, np.minimum(left, up)), np.maximum(left, up))


def mean(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a >> 1) + (b >> 1) + ((a | b) & 1)  # (a + b + 1) // 2 without wrapping


PREDICTORS = {
    0: lambda left, up, corner: 0,
    1: lambda left, up, corner: left,
    2: lambda left, up, corner: up,
    3: median,
    4: lambda left, up, corner: mean(left, up),
    5: lambda left, up, corner: mean(median(left, up, corner), mean(left, up)),
    6: lambda left, up, corner: left + up - corner,
}


def add_predictions(errors: np.ndarray, columns: int, predictor: int) -> np.ndarray:
    values = np.pad(errors, (0, -len(errors) % columns))
    rows = len(values) // columns
    values[:columns] = np.cumsum(values[:columns], dtype=values.dtype)
    values[::columns] = np.cumsum(values[::columns], dtype=values.dtype)
    # A value needs only earlier anti-diagonals, so each of them is done at once.
    for diagonal in range(2, rows + columns - 1) if min(rows, columns) > 1 else ():
        y = np.arange(max(1, diagonal - columns + 1), min(rows, diagonal))
        at = y * columns + (diagonal - y)
        values[at] += PREDICTORS[predictor](values[at - 1], values[at - columns], values[at - columns - 1])
    return values[: len(errors)]


def sequence(stream: BytesIO, n: int, w: int, before: np.ndarray | None = None) -> np.ndarray:
    columns, predictor, relative, bits = read(stream, "<HBBB")
    ones = (1 << bits) - 1
    symbols = (block(stream)[:, None] >> np.arange(0, 8, bits, dtype=np.uint8) & ones).ravel()[:n]
    codes = symbols.astype(f"u{w}")
    codes[symbols == ones] = np.stack([block(stream) for _ in range(w)], axis=1).view(f"<u{w}").ravel()
    values = add_predictions(np.where(codes & 1, ~(codes >> 1), codes >> 1), columns, predictor)
    return values + before - values.dtype.type(1 << (8 * w - 1)) if relative else values


def planes(body: bytes) -> bytes:
    stream = BytesIO(body)
    (total,) = read(stream, "<I")
    message, covered, numbers = bytearray(total), 0, None
    while covered < total:
        offset, size, stride, count, step, lines, big_endian, table_size = read(stream, "<IBIIIIBH")
        table = sequence(stream, table_size, size) if table_size else None
        w = size if table is None else 1 if table_size <= 256 else 2
        numbers = sequence(stream, count * lines, w, numbers)
        samples = numbers if table is None else table[numbers]
        dtype = f">u{size}" if big_endian else f"<u{size}"
        np.ndarray((lines, count), dtype, message, offset, (step, stride))[:] = samples.reshape(lines, count)
        covered += count * lines * size
    if stream.read(1):
        raise ValueError("bytes left over after the last plane")
    return bytes(message)


def decode(row: bytes) -> bytes:
    """Give the message of one row. Raise ValueError if bytes are left over."""
    return (bytes, unlz4, unzstd, planes)[row[0]](row[1:])
