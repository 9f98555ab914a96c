"""Forked children, as of a data loader: they work with objects of their own, and are refused the parent's at once."""

import sys

import pytest

import reel
from support import finish, with_child


def test_a_child_reads_and_records_whatever_its_parents_threads_do_in_sqlite(python, tmp_path):
    code = """
        import sqlite3, threading
        with reel.Recorder(f"{sys.argv[1]}/old.db", from_=[]) as old:
            old.append("/a", b"old")
        recording = reel.Recording(f"{sys.argv[1]}/old.db")

        def churn():  # Without the GIL, and mostly inside the mutex of SQLite's allocator.
            count = "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n) SELECT max(hex(i)) FROM n"
            sqlite3.connect(":memory:").execute(count)

        def reread():
            while True:
                recording.report()

        def read():
            assert [row.payload for row in recording.read()] == [b"old"]

        def record():
            with reel.Recorder(f"{sys.argv[1]}/new.db", from_=[]) as new:
                new.append("/a", b"new")

        for work in (churn, reread):
            threading.Thread(target=work, daemon=True).start()
        for work in [read] * 15 + [record]:
            join(fork(work))
        os._exit(0)
    """
    finish(python(with_child(code), tmp_path))
    assert [row.payload for row in reel.Recording(tmp_path / "new.db").read()] == [b"new"]


def test_a_child_follows_the_file_that_its_parent_records(python, tmp_path):
    code = """
        heard, tell = os.pipe()

        def follow():
            rows = reel.Recording(sys.argv[1]).read(follow=True)
            first = next(rows)
            os.write(tell, b"!")
            assert [int(row.payload) for row in (first, *rows)] == list(range(2000))

        with reel.Recorder(sys.argv[1], from_=[]) as run:
            run.append("/a", b"0")
            run.sync()
            child = fork(follow)
            os.close(tell)
            os.read(heard, 1)
            for number in range(1, 2000):
                run.append("/a", b"%d" % number)
        join(child)
    """
    finish(python(with_child(code), tmp_path / "run.db"))
    assert reel.Recording(tmp_path / "run.db").verify().problems == []


def test_a_child_is_refused_even_what_its_parent_has_at_hand(python, tmp_path):
    code = """
        import sqlite3, threading
        with reel.Recorder(f"{sys.argv[1]}/old.db", from_=[]) as old:
            old.append("/a", b"1")
            old.append("/a", b"2")
        rows = reel.Recording(f"{sys.argv[1]}/old.db").read()
        next(rows)
        idle, serving = reel.Server("idle"), reel.Server("serving")
        serving.start()
        run = reel.Recorder(f"{sys.argv[1]}/run.db", from_=[])
        lock = sqlite3.connect(f"{sys.argv[1]}/run.db", isolation_level=None, timeout=60)
        lock.execute("BEGIN IMMEDIATE")
        run.append("/a", b"")
        closing = threading.Thread(target=run.close)
        closing.start()
        while not run.status().stopping:
            time.sleep(0.002)

        def use():
            for inherited in (rows.__next__, idle.start, idle.run, serving.run, run.run):
                try:
                    inherited()
                except ValueError as error:
                    print("fork()" in str(error))
            for each in (run, idle, serving):
                each.close()

        join(fork(use))
        lock.close()
        closing.join()
        print(next(rows).payload, run.status().report.state)
    """
    assert finish(python(with_child(code), tmp_path)) == "True\n" * 5 + "b'2' closed\n"


def test_a_childs_exit_answers_no_call_of_its_parent(python):
    code = """
        import queue
        requests, replies = queue.SimpleQueue(), queue.SimpleQueue()

        def handle(request):
            requests.put(request)
            return replies.get()

        with reel.Server("a") as server, reel.Client("a") as client:
            server.serve("m", handle)
            server.start()
            future = client.submit("m", timeout=None)
            request = requests.get()
            join(fork(request._call.abandon))  # As its destructor does.
            replies.put(b"the parent's")
            print(future.result())
    """
    assert finish(python(with_child(code))) == 'b"the parent\'s"\n'


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
@pytest.mark.parametrize("threaded", [False, True])
def test_a_worker_drains_its_recorder_once_its_threads_have_ended(python, tmp_path, method, threaded):
    (tmp_path / "worker.py").write_text("""
import threading
import reel

def work(file, threaded):
    run = reel.Recorder(file, from_=[])
    run.append("/a", b"first")
    if threaded:
        threading.Thread(target=lambda: (threading.main_thread().join(), run.append("/a", b"late"))).start()
    raise SystemExit(7)
""")
    code = f"""
        import multiprocessing, sys
        sys.path.insert(0, sys.argv[1])
        import worker
        arguments = sys.argv[1] + "/run.db", {threaded}
        process = multiprocessing.get_context("{method}").Process(target=worker.work, args=arguments)
        process.start()
        process.join()
        print(process.exitcode)
    """
    assert finish(python(code, tmp_path)) == "7\n"
    recording = reel.Recording(tmp_path / "run.db")
    assert recording.report().state == "closed"
    assert [row.payload for row in recording.read()] == [b"first", b"late"][: 1 + threaded]


def test_a_worker_that_is_first_to_import_reel_drains_its_recorder(spawn, tmp_path):
    code = """
import multiprocessing, sys
def work():
    import reel
    reel.Recorder(sys.argv[1], from_=[]).append("/a", b"")
multiprocessing.get_context("fork").Process(target=work).start()
"""
    finish(spawn(sys.executable, "-Bc", code, tmp_path / "run.db"))
    report = reel.Recording(tmp_path / "run.db").report()
    assert (report.state, report.streams[0].count) == ("closed", 1)


def test_a_child_is_refused_zenoh_once_its_parent_has_used_it(python, tmp_path):
    code = """
        def record(name):
            private = {"listen": ["tcp/127.0.0.1:0"], "multicast": False, "gossip": False}
            return reel.Recorder(f"{sys.argv[1]}/{name}.db", from_="zenoh", zenoh=private)

        def try_too():
            try:
                record("child")
            except reel.Error as error:
                print(error)

        try:
            first = record("first")
        except reel.Error as error:
            print(error)
            sys.exit()
        join(fork(try_too))
        first.close()
        record("second").close()
    """
    said = finish(python(with_child(code), tmp_path))
    if "has no Zenoh" in said:
        pytest.skip(said)
    assert "fork" in said
    assert "spawn" in said
    assert not (tmp_path / "child.db").exists()
