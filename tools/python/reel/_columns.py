"""The columns that the native decoder gives, for NumPy and for Arrow."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from . import _native
from ._common import Array, need
from ._schema import numbers_of


def to_numpy(columns: list[_native.Column], count: int) -> Iterator[tuple[str, Array]]:
    """Each number and text by its path, with a first axis of `count`."""
    numpy = need("numpy")
    for name, size, kind, values in columns:
        ends = _ends(size, count)
        if kind == "struct":
            inner = count if ends is None else int(ends[-1])
            leaves = [(f"{name}.{path}", leaf) for path, leaf in to_numpy(values, inner)]
        else:
            leaves = [(name, numpy.array(values, object) if kind == "text" else numbers_of(values, kind))]
        for path, leaf in leaves:
            if size is None:
                yield path, leaf
            elif isinstance(size, int):
                yield path, leaf.reshape(count, size, *leaf.shape[1:])
            else:
                yield path, _group(leaf, ends)


def to_arrow(columns: list[_native.Column], count: int) -> Iterator[tuple[str, Any]]:
    """Each field by its path. Structs are taken apart, unless they lie in an array."""
    arrow = need("pyarrow")
    for name, size, kind, values in columns:
        ends = _ends(size, count)
        if kind == "struct":
            inner = count if ends is None else int(ends[-1])
            leaves = dict(to_arrow(values, inner))
            if size is None:
                yield from ((f"{name}.{path}", leaf) for path, leaf in leaves.items())
                continue
            # Parquet has no struct without fields.
            elements = arrow.StructArray.from_arrays(leaves.values(), leaves) if leaves else arrow.nulls(inner)
        else:
            elements = arrow.array(values, arrow.string()) if kind == "text" else arrow.array(numbers_of(values, kind))
        if size is None:
            yield name, elements
        elif isinstance(size, int) and size > 0:
            yield name, arrow.FixedSizeListArray.from_arrays(elements, size)
        else:
            yield name, arrow.LargeListArray.from_arrays(ends, elements)


def _ends(size: int | memoryview | None, count: int) -> Array:
    """0, and then how many elements there were after each array. None for a field that is no array."""
    if size is None:
        return None
    return need("numpy").arange(count + 1) * size if isinstance(size, int) else numbers_of(size, "i8")


def _group(leaf: Array, ends: Array) -> Array:
    """Arrays of one length make a further axis. Else each is an object."""
    numpy = need("numpy")
    lengths = numpy.diff(ends)
    if (lengths == lengths[:1]).all():
        return leaf.reshape(len(lengths), lengths[0] if len(lengths) else 0, *leaf.shape[1:])
    groups = numpy.empty(len(lengths), object)
    for i, (first, end) in enumerate(itertools.pairwise(ends)):
        groups[i] = leaf[first:end]
    return groups
