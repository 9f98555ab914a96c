"""`reel offload` to a folder, through the real rclone."""

import contextlib
import json
import os
import pty
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
from pathlib import Path

import pytest

import reel
from robots import (
    counters,
    files_under,
    flip,
    listed,
    names_in,
    needs_rclone,
    offload,
    part,
    parts_in,
    place,
    record,
    require_true_manifests,
    result,
    set_note,
    wrapped_rclone,
)
from scenes import execute, odom, parts_of, run
from support import until

pytestmark = needs_rclone


def test_each_recording_gets_a_place_and_a_second_run_changes_nothing(robot, remote):
    name = record(robot / "run.db", meta={"site": "quarry"})
    before = parts_in(robot)
    assert offload(name, remote) | {"bytes": 0} == {
        "remote": str(remote),
        "copied": 3,
        "bytes": 0,
        "present": 0,
        "deleted": 0,
        "left": [],
    }
    assert parts_in(robot) == parts_in(place(remote)) == before
    assert place(remote).name == result("info", name)["meta"]["recording"]
    assert re.fullmatch(r"20\d\d-\d\d-\d\d", place(remote).parent.name)
    assert counters(place(remote)) == list(range(10, 40))
    there = files_under(remote)
    assert len(there) == 6
    assert offload(robot, remote)["present"] == 3
    assert offload(robot, remote, "--delete")["deleted"] == 3
    assert parts_in(robot) == {}
    assert offload(name, remote, "--delete")["left"] == []

    record(name)  # The second day.
    assert offload(robot, remote, "--delete")["copied"] == 3
    assert there.items() < files_under(remote).items()
    assert [one["parts"] for one in listed(remote)] == [3, 3]


def test_a_manifest_says_what_its_part_holds(robot, remote):
    with reel.Recorder(robot / "run.db", from_=[], meta={"site": "quarry"}, streams={"odom": {"pose": "self"}}) as out:
        for t in range(1, 200):  # More than the root of an R-tree holds.
            out.append(*odom(t)[1:])
        out.mark("here")
    offload(robot, remote)
    manifest = json.loads((place(remote) / "run_part00000001.json").read_text())
    info = result("info", robot / "run.db")
    arrivals = reel.Recording(robot / "run.db")["odom"].reception_ts
    assert manifest["bounds"] == {"frame": "world", "min": [1, 0, 0], "max": [199, 0, 0]}
    assert (manifest["start_ts"], manifest["end_ts"]) == (arrivals[0], arrivals[-1])
    assert manifest["notes"] == info["meta"]
    assert manifest["marks"] == [{"ts": info["events"][0]["ts"], "text": "here"}]
    assert manifest["streams"][0].items() < info["streams"][0].items()
    assert (manifest["name"], manifest["part"], manifest["goes_on"]) == ("run.db", 1, False)
    require_true_manifests(remote)
    documented = (Path(__file__).parents[3] / "docs/offload.md").read_text().split("## Manifests")[1]
    assert [key for key in [*manifest, *manifest["streams"][0]] if not re.search(rf"`{key}(\[])?`", documented)] == []


def test_marked_parts_go_first_and_then_the_oldest(robot, remote):
    record(robot / "old.db", 2)
    record(robot / "new.db", 3, marked=[2])
    order = re.findall(r"offloaded \S+/(\w+)_part0+(\d)", run("offload", robot, remote).stderr)
    assert order == [("new", "2"), ("old", "1"), ("old", "2"), ("new", "1"), ("new", "3")]


@pytest.mark.parametrize("failing", ["lsjson", "copyto"])
def test_a_marked_part_keeps_its_place_through_an_outage(robot, remote, start, tmp_path, failing):
    record(robot / "run.db", 4, marked=[3])
    script = f"""
        if [[ $* == *{failing}* ]] && echo >>"$0.calls" && (($(wc -l <"$0.calls") <= 3)); then exit 1; fi
        exec "$real" "$@" """
    following = start("offload", robot, remote, "--follow", "--delete", env=wrapped_rclone(tmp_path, script))
    until(lambda: not names_in(robot))
    order = re.findall(r"offloaded \S+_part0+(\d)", following.log.read_text())
    # Where only the writing fails, another part has to show that the fault is not this one's.
    assert "".join(order) == {"lsjson": "3124", "copyto": "1324"}[failing]


def test_a_changed_file_is_not_taken_for_its_copy(robot, remote):
    name = record(robot / "run.db", 1, meta={"site": "a"})
    offload(robot, remote)
    there = files_under(remote)
    set_note(name, "site", "b")
    assert "other content" in offload(robot, remote, status=1)["left"][0]["reason"]
    assert files_under(remote) == there


def test_it_is_safe_to_kill_after_every_call_of_rclone(robot, remote, tmp_path):
    """Each attempt dies one call later than the one before, from the same start."""
    record(robot / "run.db", 1)
    shutil.copytree(robot, tmp_path / "fresh")
    (digest,) = parts_in(robot).values()
    script = """
        [[ $1 == version ]] && exit
        "$real" "$@"; status=$?
        echo >>"$CALLS"
        (($(wc -l <"$CALLS") == LAST)) && kill -9 $PPID
        exit $status"""
    for last in range(1, 100):
        calls = tmp_path / f"calls{last}"
        environment = wrapped_rclone(tmp_path, script) | {"CALLS": str(calls), "LAST": str(last)}
        command = [os.environ["REEL_PROGRAM"], "offload", robot, remote, "--delete"]
        if subprocess.run(command, env=environment, capture_output=True, check=False).returncode == 0:
            break
        assert list(parts_in(robot).values()) == [digest]
        require_true_manifests(remote)
        assert offload(robot, remote, "--delete")["deleted"] == 1
        assert sorted(Path(file).suffix for file in files_under(remote)) == [".db", ".json"]
        assert list(parts_in(place(remote)).values()) == [digest]
        for folder in (robot, remote):
            shutil.rmtree(folder)
        shutil.copytree(tmp_path / "fresh", robot)
    assert 6 < last < 20


def children_of(command):
    children = Path(f"/proc/{command.process.pid}/task/{command.process.pid}/children")
    if not children.exists():
        pytest.skip("needs a kernel that lists a process's children")
    return children.read_text().split()


def is_running(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    return False


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGTERM])
def test_rclone_gives_way_and_ends_with_it_leaving_no_torn_part(robot, remote, start, end):
    record(robot / "run.db", 1, size=300_000)
    slow = start("offload", robot, remote, "--delete", "--bwlimit", "20KiB/s")
    until(lambda: list(remote.rglob("*.part")))
    (rclone,) = children_of(slow)
    assert "--bwlimit=20480B" in Path(f"/proc/{rclone}/cmdline").read_text()
    assert subprocess.check_output(["ionice", "-p", rclone], text=True) == "idle\n"
    slow.process.send_signal(end)
    assert slow.process.wait() == (1 if end == signal.SIGTERM else -end)
    until(lambda: not is_running(rclone))
    assert listed(remote) == []
    assert offload(robot, remote, "--delete")["deleted"] == 1
    assert len(files_under(remote)) == 2


def test_a_terminal_shows_a_bar(robot, remote):
    record(robot / "run.db", 2, size=100_000)
    ours, theirs = pty.openpty()
    command = [os.environ["REEL_PROGRAM"], "offload", robot, remote, "--bwlimit", "1MiB"]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):
            while text := os.read(ours, 4096):
                shown += text
    os.close(ours)
    assert process.returncode == 0
    assert re.search(rb"\[#{5,15} +] .* of .* MiB, sending run_part00000002", shown)


def test_a_damaged_part_stays_and_the_others_go(robot, remote):
    name = record(robot / "run.db")
    execute(part(name, 2), "UPDATE count_blob SET data = x'00' WHERE id = 3")
    (robot / "notes.db").write_text("no recording")
    done = offload(robot, remote, "--delete", status=1)
    assert (
        {Path(left["file"]).name for left in done["left"]} == set(parts_in(robot)) == {"notes.db", part(name, 2).name}
    )
    assert "does not match its checksum" in done["left"][1]["reason"]
    (recording,) = listed(remote)
    assert (recording["notices"], recording["loss_exact"]) == (["part 2 is not here"], False)


def test_a_copy_that_arrives_damaged_gets_no_manifest(robot, remote, tmp_path):
    record(robot / "run.db", 1)
    script = """
        "$real" "$@" || exit
        if [[ $* == *copyto*.part ]]; then printf X | dd of="${*: -1}" bs=1 seek=9000 conv=notrunc status=none; fi"""
    done = offload(robot, remote, "--delete", status=1, env=wrapped_rclone(tmp_path, script))
    assert "arrived damaged" in done["left"][0]["reason"]
    assert listed(remote) == []
    assert offload(robot, remote, "--delete")["deleted"] == 1
    require_true_manifests(remote)


def test_a_copy_that_was_damaged_later_is_neither_trusted_nor_overwritten(robot, remote):
    name = record(robot / "run.db", 2)
    offload(robot, remote)
    copy = place(remote) / part(name, 1).name
    flip(copy, 9000)
    damaged = copy.read_bytes()
    assert "is damaged" in offload(robot, remote, "--delete", status=1)["left"][0]["reason"]
    assert list(parts_in(robot)) == [copy.name]
    assert copy.read_bytes() == damaged
    copy.unlink()
    assert offload(robot, remote, "--delete")["copied"] == 1
    require_true_manifests(remote)


def test_a_full_remote_keeps_only_the_file_that_does_not_fit(robot, remote):
    record(robot / "large.db", 1, size=300_000)
    record(robot / "small.db", 1)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    (left,) = offload(robot, remote, "--delete", status=1, preexec_fn=limit)["left"]
    assert "file too large" in left["reason"]
    assert list(parts_in(robot)) == ["large.db"]
    assert len(listed(remote)) == 1


def test_clones_of_one_disk_do_not_overwrite_each_other(robot, remote, tmp_path):
    clone = tmp_path / "clone"
    record(robot / "run.db", 2)
    shutil.copytree(robot, clone)
    for folder in (robot, clone):
        record(folder / "run.db", 1, on_existing="append")
    # The first is killed with its part 2 claimed, and not yet copied.
    script = """[[ $* == *copyto*/.2-*.part ]] && kill -9 $PPID && exit; exec "$real" "$@" """
    run("offload", robot, remote, status=-9, env=wrapped_rclone(tmp_path, script))
    for _ in ("claimed", "copied"):
        assert "cloned" in offload(clone, remote, "--delete", status=1)["left"][0]["reason"]
        assert list(parts_in(clone)) == ["run_part00000002.db"]
        offload(robot, remote)
        assert parts_in(place(remote)) == parts_in(robot)


def test_two_offloads_of_one_folder_take_turns(robot, remote, start):
    before = parts_in(record(robot / "run.db", 4).parent)
    both = [start("offload", robot, remote, "--delete") for _ in range(2)]
    assert [one.process.wait() for one in both] == [0, 0], [one.log.read_text() for one in both]
    assert parts_in(place(remote)) == before
    assert parts_in(robot) == {}


def test_files_without_an_id_are_known_by_their_content(robot, remote, tmp_path):
    name = record(tmp_path / "run.db", 1)
    (robot / "deep").mkdir()
    run("cut", name, "-o", robot / "clip.db")
    run("cut", record(name, 1), "-o", robot / "deep/clip.db")
    assert offload(robot, remote)["copied"] == 2
    assert offload(robot, remote, "--delete") | {"remote": ""} == {
        "remote": "",
        "copied": 0,
        "bytes": 0,
        "present": 2,
        "deleted": 2,
        "left": [],
    }
    assert [counters(one["path"]) for one in listed(remote)] == [list(range(10, 20))] * 2


def test_a_file_that_another_program_writes_is_left(robot, remote):
    name = record(robot / "run.db", 1)
    with contextlib.closing(sqlite3.connect(name)) as other:
        other.executescript("PRAGMA journal_mode = WAL; CREATE TABLE mine (a)")
        assert "another program has it open" in offload(robot, remote, "--delete", status=1)["left"][0]["reason"]
    assert offload(robot, remote, "--delete")["deleted"] == 1


def test_names_and_notes_stay_text(robot, tmp_path):
    odd = "-r $(touch x); 'a\" *?{b}\n：\\ é"  # noqa: RUF001 (rclone recodes such a colon)
    folder = robot / odd
    name = record(folder / f"{odd}:.db", 1, meta={"who": odd})
    set_note(name, "host", f"../../{odd}")
    remote = tmp_path / "-a b:c $x [*]"
    offload(".", remote, "--delete", cwd=folder)
    (manifest,) = [json.loads(file.read_text()) for file in place(remote).glob("*.json")]
    assert (manifest["name"], manifest["notes"]["who"], manifest["host"]) == (name.name, odd, f"../../{odd}")
    assert all(re.fullmatch(r"[\w./-]+", file, re.ASCII) for file in files_under(remote))
    assert len(listed(remote, "--note", f"who={odd}")) == 1
    assert len(run("ls", remote).stdout.splitlines()) == 2
    assert sorted(file.name for file in tmp_path.iterdir()) == [remote.name, "robot"]


def test_it_never_deletes_the_only_copy(robot, remote):
    parts_of(robot / "run.db", [[odom(1)]])
    assert "lies inside" in run("offload", robot, robot / "out", "--delete", status=2).stderr
    offload(robot, remote, "--delete")
    there = parts_in(place(remote))
    assert "its own copy" in offload(place(remote), remote, "--delete", status=1)["left"][0]["reason"]
    assert "itself an offloaded" in offload(remote, robot / "out", "--delete", status=1)["left"][0]["reason"]
    assert parts_in(place(remote)) == there


def test_mistakes_are_named(robot, remote, start):
    following = start("offload", robot / "typo.db", remote, "--follow")
    until(lambda: following.has_said("does not exist yet"))
    assert "No such file" in run("offload", robot / "typo.db", remote, status=1).stderr
    record(robot / "run.db", 1)
    assert "install the package rclone" in run("offload", robot, remote, status=1, env={"PATH": str(robot)}).stderr
    assert "didn't find section" in run("offload", robot, "typo:bucket", "--delete", status=1).stderr
    dry = os.environ | {"RCLONE_DRY_RUN": "true"}
    assert offload(robot, remote, "--delete", status=1, env=dry)["deleted"] == 0


def test_a_remote_without_hashes_is_read_back(robot, remote, tmp_path):
    before = parts_in(record(robot / "run.db", 1).parent)
    secret = subprocess.check_output(["rclone", "obscure", "test"], text=True).strip()
    crypt = f":crypt,remote='{remote}',password={secret}:"
    done = run("offload", robot, crypt, "--delete")
    assert secret not in done.stdout + done.stderr
    subprocess.run(["rclone", "copy", "-q", crypt, tmp_path / "back"], check=True)
    assert list(parts_in(place(tmp_path / "back")).values()) == list(before.values())
    assert len(listed(crypt)) == 1


def test_the_unit_follows_with_the_example(robot, remote, start, tmp_path):
    root = Path(__file__).parents[3]
    unit = (root / "tools/host/reel-offload@.service.in").read_text()
    unit = unit.replace("@CMAKE_INSTALL_FULL_BINDIR@", str(Path(os.environ["REEL_PROGRAM"]).parent))
    if shutil.which("systemd-analyze"):
        (tmp_path / "reel-offload@robot.service").write_text(unit)
        command = ["systemd-analyze", "verify", "--man=no", tmp_path / "reel-offload@robot.service"]
        assert "reel-offload@" not in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    example = dict(re.findall(r"^(\w+)=(.*)", (root / "docs/examples/offload.env").read_text(), re.MULTILINE))
    values = {"$OPTIONS": example["OPTIONS"].split(), "${FOLDER}": [robot], "${REMOTE}": [remote]}
    words = re.search(r"^ExecStart=\S+ (.*)", unit, re.MULTILINE)[1].split()
    service = start(*(value for word in words for value in values.get(word, [word])))
    until(lambda: service.has_said("ready"))
    record(robot / "run.db", 2)
    until(lambda: not names_in(robot))
    assert service.stop() == 0
    assert counters(place(remote)) == list(range(10, 30))
