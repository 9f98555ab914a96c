"""Recordings, remotes and commands for the tests of `reel offload` and `reel ls`."""

import hashlib
import json
import os
import re
import shutil
import sqlite3
import struct
import subprocess
from pathlib import Path

import pytest

import reel
from scenes import execute, run
from support import PATIENCE

needs_rclone = pytest.mark.skipif(not shutil.which("rclone"), reason="needs rclone")


def record(file, parts=3, marked=(), size=8, **settings):
    """Each part has ten numbered messages of `/count`."""
    with reel.Recorder(file, from_=[], **settings) as recorder:
        for part in range(1, parts + 1):
            if part > 1:
                recorder.split()
            for number in range(10):
                recorder.append("/count", struct.pack("<Q", part * 10 + number) + os.urandom(size))
            if part in marked:
                recorder.mark(f"Slipped in {part}")
    return file


def part(name, number):
    return name.with_name(f"{name.stem}_part{number:08}.db")


def result(*arguments, **options):
    return json.loads(run(*arguments, "--json", timeout=2 * PATIENCE, **options).stdout)


def offload(*arguments, **options):
    return result("offload", *arguments, **options)


def listed(*arguments, **options):
    return result("ls", *arguments, **options)["recordings"]


def place(remote):
    """Of the only recording there."""
    (folder,) = Path(remote).glob("*/*/*")
    return folder


def files_under(folder):
    """With their hashes, the hidden ones too."""
    return {
        str(file.relative_to(folder)): hashlib.sha256(file.read_bytes()).hexdigest()
        for file in Path(folder).rglob("*")
        if file.is_file()
    }


def parts_in(folder):
    return {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in Path(folder).glob("*.db")}


def names_in(folder):
    """Safe while they are being deleted."""
    return {name for name in os.listdir(folder) if name.endswith(".db")}


def require_true_manifests(remote):
    for file in Path(remote).rglob("*.json"):
        manifest = json.loads(file.read_text())
        assert hashlib.sha256((file.parent / manifest["file"]).read_bytes()).hexdigest() == manifest["sha256"]


def flip(file, offset):
    with open(file, "r+b") as out:
        out.seek(offset)
        byte = out.read(1)[0]
        out.seek(offset)
        out.write(bytes([byte ^ 1]))


def set_note(file, key, value):
    execute(file, "UPDATE _reel_notes SET value = ? WHERE key = ?", value, key)


def counters(path):
    return [struct.unpack_from("<Q", row.payload)[0] for row in reel.Recording(path).read() if row.stream == "count"]


def entered_as_lost(folder):
    """The numbers that the ledgers count as lost. Each counter is its message's sequence number."""
    numbers = []
    for file in Path(folder).glob("*.db"):
        database = sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)
        for first, count in database.execute("SELECT first_sequence, count FROM _reel_losses WHERE count > 0"):
            numbers += range(first, first + count)
        database.close()
    return numbers


def wrapped_rclone(folder, script):
    """An environment in which `script` stands in for rclone, with the real one as $real."""
    file = folder / "bin/rclone"
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"#!/bin/bash\nreal={shutil.which('rclone')}\n{script}\n")
    file.chmod(0o755)
    return {**os.environ, "PATH": f"{file.parent}:{os.environ['PATH']}"}


class Background:
    """A reel command that logs to a file."""

    def __init__(self, log, *arguments, **options):
        self.log = log
        with log.open("w") as out:
            command = [os.environ["REEL_PROGRAM"], *map(str, arguments)]
            self.process = subprocess.Popen(command, stdout=out, stderr=out, **options)

    def has_said(self, pattern):
        is_over = self.process.poll() is not None
        found = re.search(pattern, self.log.read_text())
        assert found or not is_over, self.log.read_text()
        return found

    def kill(self):
        self.process.kill()
        self.process.wait(PATIENCE)

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)
