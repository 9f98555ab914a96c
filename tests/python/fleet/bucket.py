"""A real S3 server on loopback: SeaweedFS, with fixed keys."""

import contextlib
import json
import os
import socket
import subprocess

from support import PATIENCE, until

KEY, SECRET = "REELTESTKEY", "reel-test-secret"
READER_KEY = "REELTESTREADER"
PORTS = [f"{server}.port{kind}" for server in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Server:
    def __init__(self, folder):
        self.folder = folder
        self.ports = dict(zip(PORTS, free_ports(len(PORTS)), strict=True))
        self.endpoint = f"http://127.0.0.1:{self.ports['s3.port']}"
        self.process = None
        rights = {KEY: ["Admin", "Read", "Write", "List"], READER_KEY: ["Read", "List"]}
        identities = [
            {"name": key, "credentials": [{"accessKey": key, "secretKey": SECRET}], "actions": actions}
            for key, actions in rights.items()
        ]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))
        settings = {"TYPE": "s3", "PROVIDER": "SeaweedFS", "ENDPOINT": self.endpoint}
        settings |= {"ACCESS_KEY_ID": KEY, "SECRET_ACCESS_KEY": SECRET}
        #: They define the remote `s3`.
        self.variables = {f"RCLONE_CONFIG_S3_{name}": value for name, value in settings.items()}

    def rclone(self, *arguments, **options):
        environment = {"PATH": os.environ["PATH"], "RCLONE_CONFIG": os.devnull, **self.variables}
        command = ["rclone", "--retries=1", "--low-level-retries=1", *map(str, arguments)]
        options = {"check": True, "timeout": PATIENCE, **options}
        return subprocess.run(command, env=environment, capture_output=True, **options)

    def start(self):
        flags = {"dir": self.folder, "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "s3.config": self.folder / "s3.json"}
        flags |= {"master.telemetry": "false", "master.peers": "none", "master.volumeSizeLimitMB": 64}
        flags |= {"volume.max": 200, "s3.port.iceberg": 0, **self.ports}
        with (self.folder / "log").open("a") as log:
            command = [os.environ["REEL_SEAWEEDFS"], "server", "-s3", *(f"-{k}={v}" for k, v in flags.items())]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder, env={})
        until(self.takes_a_file)

    def takes_a_file(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()[-2000:]
        return self.rclone("rcat", "s3:probe/file", input=b"x" * 2000, check=False).returncode == 0

    def kill(self):
        self.process.kill()
        self.process.wait(PATIENCE)
