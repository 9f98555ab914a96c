"""Ctrl-C, the GIL, fork and the interpreter's exit."""

import signal

import pytest

import reel
from support import finish

LOCKED = """
import sqlite3
run = reel.Recorder(file, memory="4KiB")
lock = sqlite3.connect(file, isolation_level=None, timeout=60)
lock.execute("BEGIN IMMEDIATE")
while run.try_append("/a", bytes(1024)) == "accepted": pass
atexit.register(lock.close)
"""
FULL = 'p, s = reel.Publisher("/a"), reel.Subscriber("/a", delivery="queued", queue_messages=1); p.publish(b"")'
WAITS = {
    "receive": ('s = reel.Subscriber("/a")', "s.receive()"),
    "receive_async": ('s = reel.Subscriber("/a")', "asyncio.run(s.receive_async())"),
    "subscribers": ('p = reel.Publisher("/a")', "p.wait_for_subscribers()"),
    "room": (FULL, "p.wait_for_room()"),
    "call": ('s, c = reel.Server("a"), reel.Client("a")', 'c.call("m", timeout=None)'),
    "serve": ('s = reel.Server("a")', "s.run()"),
    "record": ("run = reel.Recorder(file)", "run.run()"),
    "append": (LOCKED, 'run.append("/a", bytes(1024))'),
    "sync": (LOCKED, "run.sync()"),
    "follow": ("run = reel.Recorder(file); rows = reel.Recording(file).read(follow=True)", "next(rows)"),
}


def script(name, body):
    setup, wait = WAITS[name]
    prelude = "import asyncio, atexit, os, signal, sys, threading, time\nfile = sys.argv[1]\n"
    return f"{prelude}{setup}\ndef wait(): {wait}\n{body}"


# Returns once `thread` has stood at one place inside wait() for a while. That it can look proves that the GIL is free.
ASLEEP = """
def until_asleep(thread):
    places = []
    while len(places) < 3 or len(set(places[-3:])) > 1 or "wait" not in places[-1]:
        time.sleep(0.01)
        frame, place = sys._current_frames()[thread.ident], []
        while frame:
            place += [frame.f_code.co_name, frame.f_lasti]
            frame = frame.f_back
        places.append(tuple(place))
"""


@pytest.mark.parametrize("name", WAITS)
def test_a_wait_frees_the_gil_and_yields_to_ctrl_c(python, tmp_path, name):
    body = """
def interrupt():
    until_asleep(threading.main_thread())
    os.kill(os.getpid(), signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=interrupt).start()
try:
    wait()
except KeyboardInterrupt:
    print("interrupted")
"""
    assert finish(python(script(name, ASLEEP + body), tmp_path / "run.db")) == "interrupted\n"


@pytest.mark.parametrize("name", WAITS)
def test_the_interpreter_exits_under_a_waiting_daemon_thread(python, tmp_path, name):
    body = """
class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)  # The exit has begun, and the wait wakes meanwhile.
sys.modules["slow"] = Slow()
thread = threading.Thread(target=wait, daemon=True)
thread.start()
until_asleep(thread)
"""
    finish(python(script(name, ASLEEP + body), tmp_path / "run.db"))


def test_a_recorder_that_is_dropped_records_until_the_exit(python, tmp_path):
    code = """
        import gc, sys
        reel.Recorder(sys.argv[1])
        gc.collect()
        reel.Publisher("/a").publish(b"late")
        raise KeyboardInterrupt
    """
    finish(python(code, tmp_path / "run.db"), -signal.SIGINT)
    report = reel.Recording(tmp_path / "run.db").report()
    assert (report.state, report.streams[0].count) == ("closed", 1)


def test_a_forked_child_is_refused_and_its_exit_harms_nobody(python, tmp_path):
    code = """
        import os, sys, warnings
        warnings.simplefilter("ignore")
        run, server, client = reel.Recorder(sys.argv[1]), reel.Server("a"), reel.Client("a")
        publisher, subscriber = reel.Publisher("/a"), reel.Subscriber("/a", delivery="queued", queue_messages=1)
        server.serve("m", lambda _: b"alive")
        server.start()
        client.submit("m", timeout=None).result()
        publisher.publish(b"held")
        message, loan = subscriber.receive(), publisher.loan(1)
        with run, server, client, publisher, subscriber:
            if os.fork() == 0:
                calls = (lambda: publisher.publish(b""), lambda: client.notify("m"))
                for use in (*calls, subscriber.receive, run.sync, loan.commit):
                    try:
                        use()
                    except ValueError as error:
                        print("fork()" in str(error))
                sys.exit()
            assert os.wait()[1] == 0
            assert not publisher.wait_for_room(0)
            message.release()
            loan.commit()
            assert subscriber.receive().sequence == 1
            print(client.call("m", timeout=None), run.try_append("/b", b""))
    """
    assert finish(python(code, tmp_path / "run.db")) == "True\n" * 5 + "b'alive' accepted\n"


def test_the_adapters_say_that_they_need_dimos(python):
    code = """
        import sys
        assert "dimos" not in sys.modules
        sys.path[:] = [folder for folder in sys.path if "-packages" not in folder]
        try:
            import reel.dimos
        except ImportError as error:
            print(error)
    """
    assert "reel.dimos needs dimos; install it" in finish(python(code))


def test_only_the_recorder_adapter_needs_what_dimos_needs_for_its_recorder(python):
    code = """
        import sys
        from importlib.machinery import ModuleSpec

        class DimosWithoutTorch:
            def find_spec(self, name, path, target=None):
                if name.startswith("dimos.memory"):
                    raise ModuleNotFoundError("No module named 'torch'", name="torch")
                return ModuleSpec(name, self, is_package=True) if name.split(".")[0] == "dimos" else None

            def create_module(self, spec):
                return None

            def exec_module(self, module):
                module.__getattr__ = lambda name: type(name, (), {"PubSub": object})  # For spec.PubSub.

        sys.meta_path.insert(0, DimosWithoutTorch())
        from reel.dimos import RPC, PubSub, Transport
        try:
            from reel.dimos import Recorder
        except ImportError as error:
            print(error.name)
    """
    assert finish(python(code)) == "torch\n"


def test_ctrl_c_loses_no_message_that_comes_with_it(python, tmp_path):
    body = """
def interrupt():
    until_asleep(threading.main_thread())
    signal.pthread_kill(threading.get_ident(), signal.SIGINT)  # Not at the main thread, whose wait goes on.
    publisher.publish(b"kept")
publisher = reel.Publisher("/a")
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=interrupt).start()
try:
    wait()
except KeyboardInterrupt:
    print(bytes(s.receive(30)))
"""
    assert finish(python(script("receive", ASLEEP + body), tmp_path / "run.db")) == "b'kept'\n"
