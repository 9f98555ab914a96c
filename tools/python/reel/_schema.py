from __future__ import annotations

import functools
import math
import sys
from collections.abc import Iterable
from typing import Any

from . import _native
from ._common import Array, Payload, StrPath, as_paths, need
from ._errors import invalid

# PointField's datatypes, from 1.
_DATATYPES = ("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8", "b1")
_ENCODINGS = {"8UC1": "mono8", "8UC3": "rgb8", "8UC4": "rgba8"}


class Schema:
    """A message type, which builds and reads messages. Threads may share one, and it can be pickled.

    Its name tells its encoding: `sensor_msgs.Imu` is LCM, and `sensor_msgs/msg/Imu` is ROS 2's CDR. `types` are folders
    of `.lcm` and `.msg` files, for a type that is not built in.
    """

    def __init__(self, type: str, types: StrPath | Iterable[StrPath] = ()) -> None:
        self._recipe: _native.Recipe = (type.encode(), as_paths(types), b"", b"", b"", [], b"", b"")
        self._native.check()

    @classmethod
    def _of(cls, recipe: _native.Recipe) -> Schema:
        """A stream's type, which may be unknown. Nothing is parsed before it is used."""
        schema = cls.__new__(cls)
        schema._recipe = recipe
        return schema

    def __reduce__(self) -> tuple[object, ...]:
        return self._of, (self._recipe,)

    def __repr__(self) -> str:
        return f"reel.Schema({self.name!r})"

    @property
    def name(self) -> str:
        return self._recipe[0].decode(errors="backslashreplace")

    @property
    def _native(self) -> _native.Type:
        # Not a cached_property, whose lock a forked child could inherit.
        if (native := self.__dict__.get("_parsed")) is None:
            native = self.__dict__["_parsed"] = _native.Type(*self._recipe)
        return native

    def decode(self, message: Payload) -> Any:
        """The message's fields, as attributes. An array of numbers is NumPy's, and any other is a list."""
        return self._native.decode(self.name, "raw", message, _to_array)

    def decode_array(self, message: Payload) -> Array:
        """The pixels of an image or the points of a cloud, as Row.array() gives them."""
        return _to_sensor_array(*self._native.array(self.name, "raw", message))

    def encode(self, fields: object = None, /, **more: object) -> bytes:
        """The message with these fields. All others are zero or empty, but for a quaternion's `w`, which is 1.

        `fields`, and each struct within, is a dict, what decode() gives, or a sequence in the order of its fields. A
        time may be given as seconds. LCM's fields that give an array's length, such as `data_length`, are filled in.
        """
        if (
            fields is not None
            and not hasattr(fields, "keys")
            and not hasattr(fields, "__dict__")
            and not isinstance(fields, (list, tuple))
        ):
            raise invalid(
                f"a message cannot be made of a {type(fields).__name__}; give its fields as keywords or as a dict"
            )
        return self._native.encode(fields if fields is not None else {}, more)

    def encode_array(self, array: Array, /, **more: object) -> bytes:
        """An Image of an array of pixels, or a PointCloud2 of a structured array or of rows of x, y and z.

        `more` has the other fields, such as `header`. Unless it has an `encoding`, 8-bit pixels are `mono8`, `rgb8` or
        `rgba8`, and others have OpenCV's name for their type, such as `16UC1`.
        """
        describe = {"image": _image_fields, "cloud": _cloud_fields}.get(self._native.kind())
        if describe is None:
            raise invalid(f"{self.name} is no Image and no PointCloud2; use encode()")
        array = need("numpy").asarray(array)
        name = more.get("encoding")
        wanted = _native.pixel_layout(name) if describe is _image_fields and isinstance(name, str) else None
        if wanted and wanted != (array.dtype.str[1:], math.prod(array.shape[2:])):
            raise invalid(
                f"{name} has {wanted[1]} of {need('numpy').dtype(wanted[0])} for each pixel, and the array is "
                f"{array.dtype} of the shape {array.shape}; convert it with astype(), or leave the encoding out"
            )
        return self.encode(describe(array), **more)


class Decodable:
    """What carries a message, and knows its type. That is no field of the dataclass, so it stays out of asdict()."""

    __slots__ = ("_decoded", "_schema")
    _decoded: Any
    _schema: Schema
    stream: str
    type: str

    @property
    def fields(self) -> Any:
        """The message's fields, as Schema.decode() gives them: `row.fields.header.frame_id`."""
        if not hasattr(self, "_decoded"):
            object.__setattr__(self, "_decoded", self._decode())
        return self._decoded

    def array(self) -> Array:
        """An image as (height, width) or (height, width, channels), with colours in the order red, green, blue.

        A point cloud is a structured array with its fields' names: of (points,), or (height, width) if it is organised.
        """
        return _to_sensor_array(*self._type().array(self.stream, *self._content()))

    def _content(self) -> tuple[str, bytes]:
        """A codec, and a payload in it."""
        raise NotImplementedError

    def _decode(self) -> Any:
        return self._type().decode(self.stream, *self._content(), _to_array)

    def _type(self) -> _native.Type:
        # One that was made by hand has only the name.
        return (getattr(self, "_schema", None) or _standard(self.type))._native

    def __reduce__(self) -> tuple[object, ...]:
        values = [getattr(self, name) for name in self.__match_args__]  # type: ignore[attr-defined]
        return with_schema, (type(self), values, getattr(self, "_schema", None))


def with_schema(kind: Any, values: Iterable[object], schema: Schema | None) -> Any:
    made = kind(*values)
    object.__setattr__(made, "_schema", schema)
    return made


@functools.lru_cache(maxsize=256)
def _standard(type: str) -> Schema:
    return Schema._of((type.encode(), [], b"", b"", b"", [], b"", b""))


def numbers_of(view: memoryview, dtype: str) -> Array:
    """Any byte but 0 is true in a message, and only 1 is in NumPy."""
    numpy = need("numpy")
    return numpy.frombuffer(view, "u1") != 0 if dtype == "b1" else numpy.frombuffer(view, dtype)


def _to_array(view: memoryview, dtype: str, shape: list[int]) -> Array:
    return numbers_of(view, dtype).reshape(shape)


def _to_sensor_array(view: memoryview, channels: list[tuple[str, str, int]], shape: list[int]) -> Array:
    is_image = len(channels) == 1 and not channels[0][0]
    dtype = channels[0][1] if is_image else [(name, kind, (count,) * (count > 1)) for name, kind, count in channels]
    return need("numpy").ndarray(shape, dtype, view)


def _layout_of(array: Array) -> dict[str, object]:
    data = need("numpy").ascontiguousarray(array).reshape(-1).view("u1")
    return {"height": array.shape[0], "width": array.shape[1], "is_bigendian": sys.byteorder == "big", "data": data}


def _image_fields(pixels: Array) -> dict[str, object]:
    kind = {"u": "U", "i": "S", "f": "F"}.get(pixels.dtype.kind)
    if kind is None or pixels.ndim not in (2, 3) or (kind == "F" and pixels.itemsize not in (4, 8)):
        raise invalid(
            f"an image cannot be {pixels.dtype} of the shape {pixels.shape}; "
            "give it integers, float32 or float64, of (height, width) or (height, width, channels)"
        )
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    name = f"{pixels.itemsize * 8}{kind}C{channels}"
    step = pixels.shape[1] * channels * pixels.itemsize
    native = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
    return {**_layout_of(native), "encoding": _ENCODINGS.get(name, name), "step": step}


def _cloud_fields(points: Array) -> dict[str, object]:
    numpy = need("numpy")
    if points.dtype.names is None and points.ndim in (2, 3) and points.shape[-1] == 3:
        points = numpy.ascontiguousarray(points, "f4").view([(axis, "f4") for axis in "xyz"])[..., 0]
    names = points.dtype.names or ()
    kinds = [points.dtype[name].base.str[1:] for name in names]
    if not names or points.ndim not in (1, 2) or not set(kinds) <= set(_DATATYPES):
        raise invalid(
            f"a cloud cannot be {points.dtype} of the shape {points.shape}; "
            "give it a structured array of numbers, or one of (points, 3)"
        )
    points = numpy.atleast_2d(points.astype(points.dtype.newbyteorder("="), copy=False))
    fields = [
        {
            "name": name,
            "offset": points.dtype.fields[name][1],
            "datatype": _DATATYPES.index(kind) + 1,
            "count": points.dtype[name].itemsize // points.dtype[name].base.itemsize,
        }
        for name, kind in zip(names, kinds, strict=True)
    ]
    is_dense = all(numpy.isfinite(points[axis]).all() for axis in "xyz" if axis in names)
    steps = {"point_step": points.itemsize, "row_step": points.itemsize * points.shape[1]}
    return {**_layout_of(points), **steps, "fields": fields, "is_dense": bool(is_dense)}
