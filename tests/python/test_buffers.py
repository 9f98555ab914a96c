"""What no class takes as a payload."""

import contextlib
import ctypes

import numpy as np
import pytest

import reel
from support import PATIENCE, fails_with


class Labelled(ctypes.Structure):
    _fields_ = (("id", ctypes.c_int), ("label", ctypes.py_object))


WITH_OBJECTS = [
    np.array([object()]),
    np.array([(1, "pedestrian")], [("id", "i4"), ("label", "O")]),
    np.zeros(4, [("box", [("corners", "O", (2,))])])[::2],
    (ctypes.py_object * 1)("pedestrian"),
    Labelled(1, "pedestrian"),
]


@pytest.fixture
def senders(tmp_path):
    """Each way to hand over a payload. The last is as a handler's reply."""
    with contextlib.ExitStack() as stack:
        publisher = stack.enter_context(reel.Publisher("/a"))
        run = stack.enter_context(reel.Recorder(tmp_path / "run.db", from_=[]))
        server, client = stack.enter_context(reel.Server("a")), stack.enter_context(reel.Client("a"))
        server.serve("m", lambda _: None)
        server.start()

        def reply(payload):
            server.serve("reply", lambda _: payload)
            client.call("reply", timeout=PATIENCE)

        yield [
            publisher.publish,
            lambda payload: run.append("/a", payload),
            lambda payload: client.call("m", payload, timeout=PATIENCE),
            lambda payload: client.submit("m", payload, timeout=PATIENCE).result(),
            lambda payload: client.notify("m", payload),
            reply,
        ]


def test_objects_are_refused_wherever_they_hide(senders):
    for payload in WITH_OBJECTS:
        for send in senders:
            with pytest.raises(reel.RemoteError if send is senders[-1] else TypeError, match="only their addresses"):
                send(payload)


def test_the_name_of_a_field_is_no_object(senders):
    for send in senders:
        send(np.zeros(4, [("O", "i4"), ("Odometer", [("ON", "?")])])[::2])


def test_a_view_that_is_too_large_is_refused_without_a_copy(senders):
    petabyte = np.broadcast_to(np.uint8(0), 1 << 50)  # Copying it would be a MemoryError.
    for send in senders:
        with fails_with("too_large", str(1 << 50)):
            send(petabyte)
