"""A callback or a signal's handler that exits or closes strands nothing."""

import signal
import sqlite3
import sys
import threading

import pytest

import reel
from support import PATIENCE, fails_with, finish, until


@pytest.fixture
def on_signal():
    """Has `handler` run on the main thread once `condition` holds."""
    usual = signal.getsignal(signal.SIGUSR1)

    def arrange(condition, handler):
        def send():
            until(condition)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

        signal.signal(signal.SIGUSR1, lambda *_: handler())
        threading.Thread(target=send, name="reel-test-signal").start()

    yield arrange
    signal.signal(signal.SIGUSR1, usual)


def hold_up(file):
    lock = sqlite3.connect(file, isolation_level=None, timeout=PATIENCE)
    lock.execute("BEGIN IMMEDIATE")
    return lock


@pytest.mark.parametrize("error", [SystemExit, KeyboardInterrupt])
def test_a_futures_callback_exits(error, caplog):
    def leave(_):
        raise error

    after = threading.Event()
    with reel.Server("a") as server, reel.Client("a") as client:
        server.serve("m", lambda request: request.payload)
        first = client.submit("m", timeout=None)
        first.add_done_callback(leave)
        first.add_done_callback(lambda _: after.set())
        server.start()
        assert after.wait(PATIENCE)
        assert client.submit("m", b"later", timeout=None).result(PATIENCE) == b"later"
        with pytest.raises(error):
            first.add_done_callback(leave)  # It has ended, so that runs on this thread.
    assert [record.exc_info[0] for record in caplog.records] == [error]


def test_a_futures_callback_closes_its_client():
    with reel.Server("a") as server, reel.Client("a") as client:
        server.serve("m", lambda _: None)
        server.serve("slow", lambda request: until(lambda: request.cancelled) and None)
        slow = client.submit("slow", timeout=None)
        client.submit("m", timeout=None).add_done_callback(lambda _: client.close())
        server.start()
        with fails_with("cancelled"):
            slow.result(PATIENCE)


def test_on_log_exits(tmp_path):
    lines = []
    with reel.Recorder(tmp_path / "run.db", on_log=lambda _, text: sys.exit(lines.append(text))) as run:
        run.append("/a", b"")
        until(lambda: lines)
        run.append("/b", b"")
    assert any("new stream b" in text for text in lines)


@pytest.mark.parametrize("wait", ["close", "run"])
@pytest.mark.parametrize("codec", ["raw", "jpeg"], ids=["whole", "with a loss"])
def test_a_handler_closes_a_recorder_that_is_closing(tmp_path, on_signal, wait, codec):
    run = reel.Recorder(tmp_path / "run.db", streams={"a": {"codec": codec}})
    lock, codes = hold_up(tmp_path / "run.db"), []

    def note(end):
        try:
            end()
        except reel.Error as error:
            codes.append(error.code)
        else:
            codes.append(None)

    run.append("/a", b"no image")
    on_signal(lambda: run.status().stopping, lambda: (lock.close(), note(run.close)))
    note(run.close if wait == "close" else lambda: (threading.Timer(0, run.stop).start(), run.run()))
    assert codes == [None if codec == "raw" else "messages_lost"] * 2
    assert run.status().report.state == "closed"


def test_a_handler_closes_while_it_has_a_lock_that_on_log_needs(tmp_path, monkeypatch):
    monkeypatch.setattr("reel._common.CALLBACK_PATIENCE", 0.01)
    lock, lines = threading.Lock(), []

    def on_log(_, text):
        with lock:
            lines.append(text)

    with lock, reel.Recorder(tmp_path / "run.db", on_log=on_log) as run:  # As when a signal interrupts logging.
        run.append("/a", b"")
    until(lambda: any("new stream a" in text for text in lines))


def test_a_handler_exits_during_the_drain_at_exit(python, tmp_path):
    code = """
        import atexit, os, signal, sqlite3, sys, threading, time
        atexit.register(lambda: print(run.status().report.state))
        run = reel.Recorder(sys.argv[1])
        lock = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=60)
        lock.execute("BEGIN IMMEDIATE")
        run.append("/a", b"")

        def terminate():
            while not run.status().stopping:
                time.sleep(0.002)
            os.kill(os.getpid(), signal.SIGTERM)

        signal.signal(signal.SIGTERM, lambda *_: (lock.close(), sys.exit()))
        threading.Thread(target=terminate, daemon=True).start()
    """
    assert finish(python(code, tmp_path / "run.db")) == "closed\n"


def test_a_handler_closes_what_the_main_thread_waits_on(on_signal):
    with reel.Server("a") as server, reel.Client("a") as client, reel.Subscriber("/a") as subscriber:
        calls = []
        server.serve("m", lambda request: until(lambda: calls.append(1) or request.cancelled) and None)
        server.start()
        on_signal(lambda: calls, client.close)
        with fails_with("cancelled"):
            client.call("m", timeout=None)
        on_signal(lambda: True, subscriber.close)
        assert list(subscriber) == []
        on_signal(lambda: True, server.close)
        server.run()


def test_a_handler_strikes_as_a_thread_is_being_started(monkeypatch):
    start, handlers = threading.Thread.start, []

    def interrupted_start(thread):
        if handlers and threading.current_thread() is threading.main_thread():
            handlers.pop()()
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", interrupted_start)
    with reel.Server("a") as server, reel.Client("a") as client:
        server.serve("m", lambda request: request.payload)
        futures = []
        handlers.append(lambda: futures.append(client.submit("m", b"inner", timeout=None)))
        futures.append(client.submit("m", b"outer", timeout=None))
        server.start()
        assert [future.result(PATIENCE) for future in futures] == [b"inner", b"outer"]
    server = reel.Server("a")
    handlers.append(server.close)
    server.run()
    reel.Server("a").close()
