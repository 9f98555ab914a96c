"""Writes an LCM log of images and clouds that between them use every part of the delta format.

Usage: sensor_log.py FILE
"""

import struct
import sys
from pathlib import Path

import numpy as np

IMAGE, CLOUD = "sensor_msgs.Image", "sensor_msgs.PointCloud2"
FINGERPRINTS = {IMAGE: 0x535CFACE1F4F5717, CLOUD: 0xF5EB3DA1C2853175}


def string(text):
    return struct.pack(">i", len(text) + 1) + text.encode() + b"\0"


def header(frame):
    return struct.pack(">iii", 0, 100, 0) + string(frame)


def image(encoding, pixels, padding=0, height=None):
    rows = pixels.reshape(len(pixels), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=7)
    fields = struct.pack(">ii", height or len(pixels), pixels.shape[1]) + string(encoding)
    fields += struct.pack(">?i", pixels.dtype.byteorder == ">", rows.shape[1])
    return IMAGE, struct.pack(">Qi", FINGERPRINTS[IMAGE], rows.size) + header("camera") + fields + rows.tobytes()


def cloud(points):
    datatypes = {"u1": 2, "u2": 4, "u4": 6, "f4": 7, "f8": 8}
    out = struct.pack(">Qii", FINGERPRINTS[CLOUD], len(points.dtype.names), points.nbytes) + header("lidar")
    out += struct.pack(">ii", *points.shape)
    for name, (kind, offset) in points.dtype.fields.items():
        out += string(name) + struct.pack(">iBi", offset, datatypes[kind.str[1:]], 1)
    out += struct.pack(">?ii", points.dtype["x"].byteorder == ">", points.itemsize, points.strides[0])
    return CLOUD, out + points.tobytes() + b"\0"


def scan(order, rings, columns, random):
    kinds = [order + kind for kind in ("f4", "f4", "f4", "u1", "u2", "f8")]
    names = ["x", "y", "z", "intensity", "ring", "time"]
    points = np.zeros((rings, columns), {"names": names, "formats": kinds, "offsets": [0, 4, 8, 16, 17, 19]})
    ring, column = np.indices(points.shape)
    reach = np.round(5 + np.sin(column / 40) + random.normal(0, 0.01, points.shape), 3)
    points["x"], points["y"] = reach * np.cos(column / 100), reach * np.sin(column / 100)
    points["z"], points["intensity"] = reach * (ring - 8) / 50, random.poisson(9, points.shape)
    points["ring"], points["time"] = ring, 1.8e9 + column * 1e-4
    return points


def messages():
    """Gives each one's type and bytes."""
    random = np.random.RandomState(1)  # The generator that NumPy promises to keep.
    y, x = np.indices((101, 134))
    waves = 110 + 50 * np.sin(x / 9) + 40 * np.cos(y / 13 + x / 31)
    scenes = [waves + random.normal(0, noise, x.shape) for noise in (0, 0.6, 2, 9)]
    scenes += [random.randint(0, 200, 134)[x], random.randint(0, 200, 101)[y], x // 9 * 7 + y // 5 * 3]
    scenes += [random.randint(0, 99, 134)[x] + random.randint(0, 99, 101)[y], random.geometric(0.4, x.shape)]
    for number, scene in enumerate(np.clip(scenes, 1, 230)):
        order, padding = "<>"[number % 2], number % 3
        holes = random.random_sample(x.shape) > 0.02
        yield image("mono8", scene.astype("u1"), padding)
        yield image("bayer_rggb8", (scene / (1 + x % 2 + y % 2)).astype("u1"), padding)
        yield image("rgb8", np.dstack([scene, scene + 9, scene + 20]).astype("u1"), padding)
        yield image("uyvy", np.dstack([128 + x % 2 * 9, scene]).astype("u1"), padding)
        yield image("nv12", scene[:99].astype("u1"), padding, height=66)
        yield image("mono16", (scene * 200).astype(order + "u2"), padding)
        yield image("16UC1", (scene.round() ** 2 * holes).astype(order + "u2"), padding)
        yield image("16UC1", ((scene * 4).round() * 50 * holes).astype(order + "u2"), padding)
        yield image("32FC1", np.where(holes, scene.round(1) / 50, np.nan).astype(order + "f4"), padding)
        yield image("64FC1", scene.astype(order + "f8"), padding)
    for order in "<>":
        points = scan(order, 16, 300, random)
        yield cloud(points)
        # As plain bytes, or NumPy would not copy the padding.
        yield cloud(points.view(f"V{points.itemsize}").T.reshape(1, -1)[:, :-5].view(points.dtype))
    yield IMAGE, image("mono8", waves.astype("u1"))[1][:-9]
    yield IMAGE, random.bytes(5000)


def write(file):
    with Path(file).open("wb") as log:
        for number, (kind, message) in enumerate(messages()):
            channel = f"/{'camera' if kind == IMAGE else 'lidar'}#{kind}".encode()
            log.write(struct.pack(">Iqqii", 0xEDA1DA01, number, 100_000_000 + number, len(channel), len(message)))
            log.write(channel + message)


if __name__ == "__main__":
    write(sys.argv[1])
