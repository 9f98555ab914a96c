"""Runs clang-tidy on those sources of the release build whose inputs it has not passed before. tools/lint calls it."""

import argparse
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path("build/release")


def output_of(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@functools.cache
def digest(file: str) -> str:
    return hashlib.sha256((BUILD / file).read_bytes()).hexdigest()


def compilations() -> dict[str, tuple[str, str]]:
    """Each source's flags and object, by its path in the checkout."""
    found = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        flags, _, rest = entry["command"].rpartition(" -o ")
        found[os.path.relpath(entry["file"])] = flags.replace(" -Werror", ""), rest.partition(" -c ")[0]
    return found


def inputs_of(objects: list[str], jobs: int) -> dict[str, list[str]]:
    """Brings the objects up to date, and returns the files that the compiler read for each."""
    built = subprocess.run(["ninja", "-C", BUILD, f"-j{jobs}", *objects], stdout=subprocess.PIPE, text=True)
    if built.returncode != 0:
        sys.exit(built.stdout)
    listing = output_of("ninja", "-C", str(BUILD), "-t", "deps", *objects)
    blocks = re.findall(r"^(\S.*): #deps.*\n((?: +.*\n)+)", listing, re.MULTILINE)
    return {name: [line.strip() for line in files.splitlines()] for name, files in blocks}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", required=True)
    parser.add_argument("--passed", type=Path, required=True, help="the folder that remembers what has passed")
    parser.add_argument("--jobs", type=int, required=True)
    parser.add_argument("sources", nargs="+")
    options = parser.parse_args()

    tidy = [options.program, "-p", str(BUILD), "--quiet"]
    version = [line for line in output_of(options.program, "--version").splitlines() if "version" in line]
    setup = [*tidy, *version, Path(".clang-tidy").read_text()]
    compiled = compilations()
    if strays := [source for source in options.sources if source not in compiled]:
        sys.exit(f"{', '.join(strays)}: not part of the release build; add to a CMakeLists.txt")
    inputs = inputs_of([compiled[source][1] for source in options.sources], options.jobs)
    options.passed.mkdir(parents=True, exist_ok=True)

    def passes(source: str) -> bool:
        flags, target = compiled[source]
        # Without the place of the checkout, so that another clone finds the verdict.
        key = "\n".join([*setup, source, flags.replace(os.getcwd(), ""), *map(digest, inputs[target])])
        verdict = options.passed / hashlib.sha256(key.encode()).hexdigest()
        if verdict.exists():
            return True
        print(f"clang-tidy {source}\n", end="", flush=True)
        done = subprocess.run([*tidy, source], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if done.returncode == 0:
            verdict.touch()
        else:
            sys.stderr.buffer.write(done.stdout)
            sys.stderr.flush()
        return done.returncode == 0

    with ThreadPoolExecutor(options.jobs) as pool:
        return 0 if all(list(pool.map(passes, options.sources))) else 1


if __name__ == "__main__":
    sys.exit(main())
