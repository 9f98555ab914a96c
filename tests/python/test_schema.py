import os
import pickle
import subprocess

import numpy as np
import pytest

import reel
import sensor_log
from scenes import START, header, log_of, schema
from support import fails_with

both = pytest.mark.parametrize("encoding", ["lcm", "cdr"])


@both
def test_a_message_is_built_and_read_again(encoding):
    joints = schema("sensor_msgs.JointState", encoding)
    message = joints.encode(header=header(0.25, "größe"), name=["a", "b"], position=np.array([1, 2]), velocity=(3, 4.5))
    fields = pickle.loads(pickle.dumps(joints)).decode(message)
    assert list(vars(fields.header.stamp).values()) == [START, 250_000_000]
    assert (fields.header.frame_id, fields.name) == ("größe", ["a", "b"])
    assert (fields.position.tolist(), fields.velocity.tolist(), fields.effort.shape) == ([1, 2], [3, 4.5], (0,))
    assert joints.encode(fields) == message
    assert joints.decode(joints.encode(fields, name=["c"])).name == ["c"]


def test_lcm_s_bytes_are_those_written_by_hand():
    pixels = np.arange(24, dtype="u1").reshape(2, 4, 3)
    made = schema("sensor_msgs.Image").encode_array(pixels, header={"stamp": 100, "frame_id": "camera"})
    assert made == sensor_log.image("rgb8", pixels)[1]


@pytest.mark.skipif("REEL_ROSBAGS_PYTHON" not in os.environ, reason="needs rosbags")
def test_rosbags_reads_and_writes_the_same_bytes():
    marker = schema("visualization_msgs.Marker", "cdr")
    message = marker.encode(header=header(1), ns="odd", points=[(1, 2, 3)] * 2, frame_locked=True, text="x", id=-4)
    code = """
import sys
from rosbags.typesys import Stores, get_typestore
types, name = get_typestore(Stores.ROS2_JAZZY), "visualization_msgs/msg/Marker"
marker = types.deserialize_cdr(sys.stdin.buffer.read(), name)
assert (marker.id, marker.points[1].z, marker.pose.orientation.w, marker.text) == (-4, 3, 1, "x")
sys.stdout.buffer.write(types.serialize_cdr(marker, name))
"""
    command = [os.environ["REEL_ROSBAGS_PYTHON"], "-Ic", code]
    assert subprocess.run(command, input=message, stdout=subprocess.PIPE, check=True).stdout == message


def test_types_of_one_s_own(tmp_path):
    (tmp_path / "grid.lcm").write_text("package my; struct Grid { int8_t n, m; float cells[n][m]; int16_t ids[n][2]; }")
    (tmp_path / "my/msg").mkdir(parents=True)
    (tmp_path / "my/msg/Odd.msg").write_text("uint64 big\nwstring word\nbool[<=2] flags\nstring<=3 tag\n")
    grid, odd = reel.Schema("my.Grid", tmp_path), reel.Schema("my/msg/Odd", [tmp_path])
    cells = grid.decode(grid.encode(m=3, cells=[[1, 2, 3], [4, 5, 6]], ids=np.ones((2, 2), "i2"))).cells
    assert (cells.dtype, cells.tolist()) == (np.float32, [[1, 2, 3], [4, 5, 6]])
    fields = odd.decode(odd.encode(big=2**64 - 1, word="é🙂", flags=[True, False]))
    assert (fields.big, fields.word, fields.flags.tolist()) == (2**64 - 1, "é🙂", [True, False])
    with fails_with("invalid_argument", r"`cells`.*\[n\]\[m\]"):
        grid.encode(cells=[1], ids=[1, 2])
    for wrong in ({"flags": [True] * 3}, {"tag": "four"}, {"big": -1}, {"big": 2**64}):
        with fails_with("invalid_argument", f"`{next(iter(wrong))}`"):
            odd.encode(wrong)


@both
@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"hieght": 1}, "no field `hieght`; it has .*height"),
        ({"height": 1.5}, "whole number"),
        ({"height": "1"}, "cannot take a str; give it a number"),
        ({"encoding": 8}, "give it a str"),
        ({"encoding": "a\0b"}, "NUL"),
        ({"header": 3}, "dict of its fields"),
        ({"header": [1]}, "fields, not 1"),
        ({"header": {"stamp": float("nan")}}, "cannot hold"),
        ({"data": [256]}, "from 0 to 255"),
        ({"data": 3}, "a list or an array"),
    ],
)
def test_a_wrong_field_is_named(encoding, fields, cause):
    with fails_with("invalid_argument", cause):
        schema("sensor_msgs.Image", encoding).encode(fields)


def test_a_wrong_type_is_named():
    with fails_with("invalid_argument", "no definition of the type 'Imu'; spell it"):
        reel.Schema("Imu")
    with fails_with("type_mismatch", "does not fit the type sensor_msgs/msg/Imu, since its field"):
        schema("sensor_msgs.Imu", "cdr").decode(b"\0\1\0\0short")
    imu = schema("sensor_msgs.Imu")
    with fails_with("invalid_argument", "no image and no point cloud"):
        imu.decode_array(imu.encode())


@both
@pytest.mark.parametrize(
    ("dtype", "shape", "name"),
    [("u1", (3, 5), "mono8"), ("u1", (3, 5, 4), "rgba8"), (">u2", (3, 5), "16UC1"), ("f4", (3, 5, 2), "32FC2")],
)
def test_pixels_keep_their_shape_and_type(encoding, dtype, shape, name):
    image = schema("sensor_msgs.Image", encoding)
    pixels = np.arange(np.prod(shape)).astype(dtype).reshape(shape)[:, ::-1]
    message = image.encode_array(pixels)
    assert image.decode(message).encoding == name
    again = image.decode_array(message)
    assert (again.dtype, again.flags.writeable) == (pixels.dtype.newbyteorder("="), True)
    assert np.array_equal(again, pixels)


def test_an_encoding_must_be_that_of_the_pixels():
    image = schema("sensor_msgs.Image")
    assert image.decode_array(image.encode_array(np.array([[[1, 2, 3]]], "u1"), encoding="bgr8")).tolist() == [
        [[3, 2, 1]]
    ]
    for pixels, name in [
        (np.ones((1, 2)), "32FC1"),
        (np.ones((1, 2), "i2"), "mono16"),
        (np.ones((1, 3), "u1"), "rgb8"),
    ]:
        with fails_with("invalid_argument", f"{name} has .* for each pixel, and the array is {pixels.dtype}"):
            image.encode_array(pixels, encoding=name)


@both
def test_a_cloud_is_made_of_plain_points(encoding):
    cloud = schema("sensor_msgs.PointCloud2", encoding)
    points = cloud.decode_array(cloud.encode_array([[1, 2, 3], [4, 5, 6]]))
    assert (points.dtype.names, points.tolist()) == (("x", "y", "z"), [(1, 2, 3), (4, 5, 6)])
    assert len(cloud.decode_array(cloud.encode_array(np.empty((0, 3))))) == len(cloud.decode_array(cloud.encode())) == 0
    with fails_with("invalid_argument", "data too short for 9 by 1 points"):
        cloud.decode_array(cloud.encode_array([[1, 2, 3]], width=9))


@pytest.mark.parametrize("order", "<>")
def test_padding_and_byte_order_are_undone(order, tmp_path):
    random = np.random.RandomState(1)
    scan, colours = sensor_log.scan(order, 4, 9, random), random.randint(0, 60000, (3, 5, 3)).astype(order + "u2")
    messages = {"lidar": sensor_log.cloud(scan), "camera": sensor_log.image("bgr16", colours, padding=2)}
    log = log_of(tmp_path / "run.lcm", [(0, f"/{name}#{kind}", data) for name, (kind, data) in messages.items()])
    recording = reel.Recording(log)
    assert recording["lidar"][0].array().tolist() == scan.tolist()
    assert np.array_equal(recording["camera"][0].array(), colours[..., ::-1])
    cloud = schema("sensor_msgs.PointCloud2")
    assert cloud.decode_array(cloud.encode_array(scan)).tolist() == scan.tolist()
