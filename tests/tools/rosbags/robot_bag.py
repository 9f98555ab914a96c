"""Writes a robot's bag with rosbags, and compares what rosbags reads from an export with it.

robot_bag.py write FOLDER mcap|db3
robot_bag.py compare FOLDER FILE.mcap [FIRST_STEP END_STEP]
"""

import sys

import numpy as np
from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import Reader, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

STORE = get_typestore(Stores.ROS2_JAZZY)
START_NS = 1_750_000_000_123_456_789
STEP_NS = 100_000_003
STEPS = 30
SENSOR_QOS = Qos(
    QosHistory.KEEP_LAST,
    5,
    QosReliability.BEST_EFFORT,
    QosDurability.VOLATILE,
    QosTime(1, 2),
    QosTime(3, 4),
    QosLiveliness.AUTOMATIC,
    QosTime(5, 6),
    False,
)


def make(kind, *fields):
    package, name = kind.split("/")
    return STORE.types[f"{package}/msg/{name}"](*fields)


def header(step, frame):
    ns = START_NS + step * STEP_NS
    return make("std_msgs/Header", make("builtin_interfaces/Time", ns // 10**9, ns % 10**9), frame)


def vector(x):
    return make("geometry_msgs/Vector3", float(x), 0.0, 0.0)


def upright():
    return make("geometry_msgs/Quaternion", 0.0, 0.0, 0.0, 1.0)


def tf(step, parent, children, x):
    transform = make("geometry_msgs/Transform", vector(x), upright())
    edges = [make("geometry_msgs/TransformStamped", header(step, parent), child, transform) for child in children]
    return make("tf2_msgs/TFMessage", edges)


def topics():
    """Each with its messages by step."""
    random = np.random.default_rng(1)
    fields = [make("sensor_msgs/PointField", name, 4 * i, 7, 1) for i, name in enumerate("xyz")]

    def image(step):
        pixels = random.integers(0, 256, 160 * 120 * 3, dtype=np.uint8)
        return make("sensor_msgs/Image", header(step, "camera"), 120, 160, "rgb8", 0, 480, pixels)

    def cloud(step):
        points = random.random(3000, dtype=np.float32).view(np.uint8)
        return make("sensor_msgs/PointCloud2", header(step, "lidar"), 1, 1000, fields, False, 12, 12000, points, True)

    def imu(step):
        none = np.zeros(9)
        return make("sensor_msgs/Imu", header(step, "imu"), upright(), none, vector(step), none, vector(9.81), none)

    yield "/tf_static", [tf(0, "base_link", ["camera", "lidar", "imu"], 0.5)]
    yield "/tf", [tf(step, "odom", ["base_link"], step) for step in range(STEPS)]
    for topic, message in (("/camera/image_raw", image), ("/lidar/points", cloud), ("/imu", imu)):
        yield topic, [message(step) for step in range(STEPS)]


def write(folder, storage):
    """Topic after topic, as scripts do."""
    plugin = StoragePlugin.MCAP if storage == "mcap" else StoragePlugin.SQLITE3
    with Writer(folder, version=9, storage_plugin=plugin) as writer:
        writer.set_custom_data("robot", "rover")
        writer.add_connection("/silent", "std_msgs/msg/String", typestore=STORE)
        for delay, (topic, messages) in enumerate(topics()):
            qos = [SENSOR_QOS] if topic == "/imu" else []
            kind = messages[0].__msgtype__
            connection = writer.add_connection(topic, kind, typestore=STORE, offered_qos_profiles=qos)
            for step, message in enumerate(messages):
                data = STORE.serialize_cdr(message, message.__msgtype__)
                writer.write(connection, START_NS + step * STEP_NS + delay * 1001, data)


def read(path):
    with Reader(path) as reader:
        own = get_typestore(Stores.EMPTY)
        for connection in reader.connections:
            own.register(get_types_from_msg(connection.msgdef.data, connection.msgtype))
        messages = []
        for connection, time, data in reader.messages():
            decoded = own.deserialize_cdr(data, connection.msgtype)
            assert bytes(own.serialize_cdr(decoded, connection.msgtype)) == bytes(data)
            messages.append((time, connection.topic, bytes(data)))
        return {connection.topic: connection for connection in reader.connections}, messages


def compare(folder, file, first=0, end=STEPS):
    theirs, sent = read(folder)
    ours, got = read(file)
    assert {t: (c.msgtype, c.msgdef) for t, c in ours.items()} == {t: (c.msgtype, c.msgdef) for t, c in theirs.items()}
    assert [qos.durability for qos in ours["/tf_static"].ext.offered_qos_profiles] == [QosDurability.TRANSIENT_LOCAL]
    assert ours["/imu"].ext.offered_qos_profiles == [SENSOR_QOS]
    window = [one for one in sent if int(first) <= (one[0] - START_NS) // STEP_NS < int(end)]
    context = got[: len(got) - len(window)]
    assert got[len(context) :] == window
    assert [topic for _, topic, _ in context] == (["/tf_static", "/tf"] if int(first) > 0 else [])
    assert all(window[0][0] - 10_000 < time <= window[0][0] for time, _, _ in context)
    assert {one[1:] for one in context} <= {one[1:] for one in sent}


{"write": write, "compare": compare}[sys.argv[1]](*sys.argv[2:])
