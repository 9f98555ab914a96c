import concurrent.futures
import dataclasses
import datetime
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import reel
import scenes
from scenes import START, imu, picture, recording_of, run, schema, tf
from support import fails_with, finish, with_child

TIMES = [i / 8 for i in range(40)]
FRAMES = np.random.RandomState(1).randint(0, 255, (5, 300, 400, 3)).astype("u1")


def events(encoding="lcm"):
    return [imu(t, encoding) for t in TIMES] + [picture(t, FRAMES[t], encoding=encoding) for t in range(5)]


def in_time(events):
    return sorted(events, key=lambda event: event[0])


def mcap_of(folder):
    run("convert", scenes.log_of(folder / "run.lcm", events()), folder / "run.mcap")
    return folder / "run.mcap"


def bag_folder_of(folder):
    (folder / "bag").mkdir()
    scenes.db3_of(folder / "bag/bag_0.db3", in_time(events("cdr"))[:20])
    scenes.db3_of(folder / "bag/bag_1.db3", in_time(events("cdr"))[20:])
    return folder / "bag"


INPUTS = {
    "recording": lambda folder: recording_of(folder / "run.db", events()),
    "compact": lambda folder: recording_of(folder / "run.db", events("cdr"), "--compact"),
    "parts": lambda folder: scenes.parts_of(folder / "run.db", [in_time(events())[i : i + 9] for i in range(0, 45, 9)]),
    "log": lambda folder: scenes.log_of(folder / "run.lcm", events()),
    "mcap": mcap_of,
    "plain_mcap": lambda folder: scenes.plain_mcap_of(folder / "run.mcap", events("cdr")),
    "db3": lambda folder: scenes.db3_of(folder / "run.db3", events("cdr")),
    "bag": bag_folder_of,
}


@pytest.fixture
def recording(tmp_path):
    with reel.Recording(recording_of(tmp_path / "run.db", events() + [tf(t) for t in TIMES])) as opened:
        yield opened


def times_of(stream):
    return list(stream.ts - START)


@pytest.mark.parametrize("kind", INPUTS)
def test_every_input_is_a_sequence_of_the_rows_that_it_reads(kind, tmp_path):
    recording = reel.Recording(INPUTS[kind](tmp_path))
    assert sorted(recording) == ["camera", "imu"]
    for name in recording:
        rows, stream = list(recording.read(name)), pickle.loads(pickle.dumps(recording[name]))
        order = np.random.RandomState(2).permutation(len(rows))
        assert [stream[i] for i in order] == [rows[i] for i in order]
        assert list(stream) == rows
        assert list(stream.reception_ts) == [row.reception_ts for row in rows]
    assert np.array_equal([row.array() for row in recording["camera"][::-1]], FRAMES[::-1])
    assert [row.fields.linear_acceleration.y for row in recording.read("imu")] == [2 * t for t in TIMES]
    assert recording["imu"].matrix("linear_acceleration").tolist() == [[t, 2 * t, 9.81] for t in TIMES]
    assert times_of(pickle.loads(pickle.dumps(recording))["/imu"]) == TIMES


def test_rows_are_chosen_as_in_numpy(recording):
    stream = recording["imu"]
    assert stream[-1].ts == START + TIMES[-1]
    assert times_of(stream[5:30:3][::-2]) == TIMES[5:30:3][::-2]
    assert times_of(stream[[3, -1, 3]]) == [TIMES[3], TIMES[-1], TIMES[3]]
    assert times_of(stream[stream.ts > START + 4.6][1:]) == [4.75, 4.875]
    assert len(stream[[]]) == len(stream[7:7].arrays()["header.frame_id"]) == len(stream[:0].matrix("orientation")) == 0
    for wrong in (40, -41, [40], np.ones(3, bool)):
        with pytest.raises(IndexError):
            stream[wrong]
    with fails_with("invalid_argument", "for a field, use arrays"):
        stream["linear_acceleration"]
    with pytest.raises(KeyError, match=r"no stream 'gyro'; it has imu, camera, tf$"):
        recording["gyro"]
    assert ("/imu#sensor_msgs.Imu" in recording, "gyro" in recording) == (True, False)


def test_rows_are_found_by_their_stamps_in_any_order(tmp_path):
    late = [(arrival, *imu(t)[1:]) for arrival, t in enumerate([2, 1, 4, 3])]
    stream = reel.Recording(recording_of(tmp_path / "run.db", late))["imu"]
    assert [stream.nearest(START + t).ts - START for t in (-9, 1.4, 2.6, 9)] == [1, 1, 3, 4]
    assert stream.nearest(START + 1.4, tolerance=0.3) is stream[:0].nearest(START) is None
    assert times_of(stream.between(START + 1, START + 4)) == [2, 1, 3]
    assert times_of(stream.between(datetime.datetime.fromtimestamp(START + 3))) == [4, 3]
    with fails_with("invalid_argument", "use window"):
        stream.between("0:01")


@pytest.mark.parametrize("suffix", [".db", ".mcap"])
def test_a_window_is_what_a_cut_takes(suffix, tmp_path):
    file = recording_of(tmp_path / "run.db", [picture(-1, FRAMES[0])] + [imu(t) for t in TIMES])
    scenes.add_event(file, "mark", 2.01, 18, "here")
    run("convert", file, tmp_path / f"copy{suffix}")
    recording = reel.Recording(tmp_path / f"copy{suffix}")
    stream = recording["imu"]
    assert times_of(stream.window(1.5, "250ms")) == times_of(stream[3:].window(1.5, end=1.75)) == [0.5, 0.625]
    when = datetime.datetime.fromtimestamp(START + 2.01)
    for around in ("here", 1, when, START + 2.01, datetime.timedelta(seconds=3.01)):
        window = {"around": around, "before": 0.2, "after": 0.2}
        assert times_of(stream.window(**window)) == [1.875, 2, 2.125]
        assert [row.ts - START for row in recording.read("imu", **window)] == [1.875, 2, 2.125]
    with fails_with("not_found", "no mark 'there'; it has #1 'here'"):
        stream.window(around="there")


@pytest.mark.parametrize("name", ["run.db", "run.lcm"])
def test_rows_are_found_by_their_place(name, recording, tmp_path):
    frames = reel.Recording(tmp_path / name)["camera"]
    # A recorder takes the nearest transform so far, and the first frame comes before any.
    assert frames.poses[1:] == pytest.approx(np.array([[100 + t, 0, 0, 0, 0, 0, 1] for t in range(1, 5)]), abs=0.13)
    assert times_of(frames.near((102, 0), 1.5)) == times_of(frames.near(frames.poses[2], 1.5)) == [1, 2, 3]
    assert times_of(frames.near((102, 0, 2), 1.5)) == []


def test_a_stream_without_poses_says_so(tmp_path):
    stream = reel.Recording(scenes.log_of(tmp_path / "run.lcm", events()))["imu"]
    assert np.isnan(stream.poses).all()
    with fails_with("invalid_argument", "no row of imu has a pose"):
        stream.near((0, 0), 1)


def joints(encoding, lengths):
    kind = schema("sensor_msgs.JointState", encoding)
    states = [{"name": list("abc"[:n]), "position": range(n), "effort": [n]} for n in lengths]
    return [(t, f"/joints#{kind.name}", kind.encode(state)) for t, state in enumerate(states)]


@pytest.mark.parametrize("encoding", ["lcm", "cdr"])
def test_arrays_within_messages_add_an_axis(encoding, tmp_path):
    stream = reel.Recording(recording_of(tmp_path / "run.db", joints(encoding, [2, 2, 3, 0])))["joints"]
    assert stream[:2].arrays()["name"].tolist() == [["a", "b"]] * 2
    columns = stream.arrays("position", "effort")
    assert list(columns) == ["ts", "position", "effort"]
    assert [one.tolist() for one in columns["position"]] == [[0, 1], [0, 1], [0, 1, 2], []]
    assert stream[:2].matrix("effort", "position").tolist() == [[2, 0, 1]] * 2
    with fails_with("invalid_argument", "position is text, or differs in length"):
        stream.matrix("position")
    with fails_with("invalid_argument", "no field `secs`; it has sec"):
        stream.arrays("header.stamp.secs")


def test_a_stream_is_a_table(tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    file = recording_of(tmp_path / "run.db", [*joints("cdr", [1, 2]), tf(0), imu(0.1), (1, "/note", b"hi")])
    scenes.add_loss(file, "imu", 0.5)
    tables = {}
    for name in (recording := reel.Recording(file)):
        parquet.write_table(recording[name].to_arrow(), tmp_path / "table.parquet")
        tables[name] = parquet.read_table(tmp_path / "table.parquet")
    assert tables["joints"]["name"].to_pylist() == [["a"], ["a", "b"]]
    assert [row[0]["transform.translation.x"] for row in tables["tf"]["transforms"].to_pylist()] == [0, 100]
    assert tables["note"]["value"].to_pylist() == [b"hi"]
    (row,) = tables["imu"].to_pylist()
    assert (row["ts"], row["pose_qw"], row["header.frame_id"]) == (START + 0.1, 1, "base_link")
    assert row["orientation_covariance"] == [0] * 9
    assert b"lacks 1 messages" in tables["imu"].schema.metadata[b"reel.lacks"]
    assert reel.Recording(tmp_path / "run.lcm")["note"][:0].to_arrow().num_rows == 0


def test_a_row_stays_a_plain_value(recording):
    row = recording["imu"][8]
    assert pickle.loads(pickle.dumps(row)).fields.linear_acceleration.x == 1
    assert dataclasses.replace(row, ts=0).fields.header.frame_id == "base_link"
    assert list(dataclasses.asdict(row))[-1] == "envelope"
    assert recording["camera"][1].decode() == picture(1, FRAMES[1])[2]


def test_a_type_of_one_s_own_goes_with_its_stream(tmp_path):
    (tmp_path / "types").mkdir()
    (tmp_path / "types/gauge.lcm").write_text("package my; struct Gauge { double ts; boolean on; }")
    message = reel.Schema("my.Gauge", tmp_path / "types").encode(ts=5, on=True)
    file = recording_of(tmp_path / "run.db", [(0, "GAUGE", message)], "--types", tmp_path / "types")
    assert reel.Recording(tmp_path / "run.lcm", types=tmp_path / "types")["GAUGE"][0].fields.on is True
    shutil.rmtree(tmp_path / "types")
    columns = pickle.loads(pickle.dumps(reel.Recording(file)["GAUGE"])).arrays()
    assert {path: one.tolist() for path, one in columns.items()} == {"ts": [START], "message.ts": [5], "on": [True]}
    with fails_with("invalid_argument", "names no type"):
        reel.Recording(tmp_path / "run.lcm")["GAUGE"].arrays()


def test_jpeg_frames_and_those_set_aside_are_all_there(tmp_path):
    grey, depth = np.full((16, 16, 3), 128, "u1"), np.ones((2, 2), "f4")
    log = scenes.log_of(tmp_path / "run.lcm", [picture(0, grey), picture(1, depth), picture(2, grey)])
    run("convert", log, tmp_path / "run.db", "--codec", "camera=jpeg", status=3)
    frames = reel.Recording(tmp_path / "run.db")["camera"]
    assert [(row.set_aside, row.array().shape) for row in frames] == [
        ("", grey.shape),
        ("codec_failed", (2, 2)),
        ("", grey.shape),
    ]
    assert frames.arrays("encoding")["encoding"].tolist() == ["jpeg", "32FC1", "jpeg"]


def test_a_damaged_row_gives_no_data(recording, tmp_path):
    scenes.execute(tmp_path / "run.db", "UPDATE imu_blob SET data = ? WHERE id = 3", imu(77)[2])
    assert recording["imu"][2].damaged
    with fails_with("damaged", "checksum"):
        _ = recording["imu"][2].fields
    with fails_with("damaged", r"imu\[2\]: it does not match its checksum"):
        recording["imu"].arrays()


@pytest.mark.parametrize("make", [recording_of, scenes.log_of])
def test_a_file_that_was_replaced_is_noticed(make, tmp_path):
    file = tmp_path / ("run.db" if make is recording_of else "run.lcm")
    stream = reel.Recording(make(file, [imu(t) for t in TIMES]))["imu"]
    make(file, [imu(t + 9) for t in TIMES])
    for load in (lambda: stream[3], stream.arrays):
        with fails_with("damaged", "has changed since"):
            load()


def test_a_stream_keeps_no_recorder_from_its_file(tmp_path):
    file = tmp_path / "run.db"
    with reel.Recorder(file, from_=[]) as recorder:
        recording = reel.Recording(file)
        for count in (1, 2):
            recorder.append(*imu(count)[1:])
            recorder.sync()
            assert recording["imu"][count - 1].ts == START + count
    assert [path.name for path in tmp_path.iterdir()] == ["run.db"]
    stream = recording["imu"]
    assert stream[0].ts == START + 1
    with reel.Recorder(file, from_=[], on_existing="append") as recorder:
        recorder.append(*imu(3)[1:])
    assert [path.name for path in tmp_path.iterdir()] == ["run.db"]
    assert (stream[1].ts, len(reel.Recording(file)["imu"])) == (START + 2, 3)


def test_threads_share_a_stream(recording):
    frames = recording["camera"]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda i: np.array_equal(frames[i % 5].array(), FRAMES[i % 5]), range(200)))


def test_more_parts_than_descriptors_are_read_in_a_forked_child_too(python, tmp_path):
    file = scenes.parts_of(tmp_path / "run.db", [[imu(t)] for t in range(70)])
    code = with_child("""
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        before = len(os.listdir("/proc/self/fd"))
        recording = reel.Recording(sys.argv[1])
        stream = recording["imu"]
        def read():
            assert [row.fields.linear_acceleration.x for row in stream] == list(range(70))
        read()
        join(fork(read))
        read()
        assert len(os.listdir("/proc/self/fd")) > before
        recording.close()
        assert len(os.listdir("/proc/self/fd")) == before
    """)
    finish(python(code, file))


def test_memory_does_not_grow_with_the_payloads(python, tmp_path):
    file = recording_of(tmp_path / "run.db", [picture(t, np.zeros((1000, 1000), "u1")) for t in range(200)])
    code = """
        import resource, sys, numpy
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        for name in sys.argv[1:]:
            frames = reel.Recording(name)["camera"]
            assert sum(row.array().size for row in frames) == frames.arrays("width")["width"].sum() * 1000 == 200e6
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 50_000
    """
    finish(python(code, file, tmp_path / "run.lcm"))


def test_without_numpy_only_arrays_are_missing(python, recording, tmp_path):
    code = """
        import sys, pytest
        assert "numpy" not in sys.modules
        sys.modules["numpy"] = None
        recording = reel.Recording(sys.argv[1])
        assert next(recording.read("tf")).fields.transforms[0].child_frame_id == "base_link"
        with pytest.raises(ImportError, match="needs the package numpy"):
            recording["imu"]
    """
    finish(python(code, tmp_path / "run.db"))


def test_dimos_s_own_recording():
    file = Path(__file__).parents[3] / "shared/dimos/recordings/recording.db"
    if not file.exists():
        pytest.skip("needs the recording that dimos wrote")
    with reel.Recording(file) as recording:
        for name in recording:
            assert list(recording[name]) == [row for row in recording.read(name) if row.stream == name]
        assert list(recording["battery"].arrays()["value"]) == [float(row.payload) for row in recording["battery"]]
        assert {recording[name][0].array().ndim for name in recording if "Image" in recording[name].type} == {2, 3}
