import asyncio
import contextlib
import functools
import textwrap
import time

import pytest

import reel

PATIENCE = 60


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return result


def finish(child, status=0):
    out, errors = child.communicate(timeout=PATIENCE)
    assert child.returncode == status, errors
    return out


def await_ready(child):
    assert any("ready" in line for line in child.stderr)


@contextlib.contextmanager
def fails_with(code, match=None):
    with pytest.raises(reel.Error, match=match) as caught:
        yield caught
    assert caught.value.code == code


def in_loop(test):
    @functools.wraps(test)
    def run(*arguments, **keywords):
        asyncio.run(asyncio.wait_for(test(*arguments, **keywords), PATIENCE))

    return run


def with_child(code):
    """`code` with fork(work), which starts a child that cannot hang for ever, and join(child), which it must pass."""
    return f"""
import os, signal, sys, time, traceback, warnings
warnings.simplefilter("ignore")

def fork(work):
    if child := os.fork():
        return child
    signal.alarm({PATIENCE // 2})
    try:
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)

def join(child):
    assert os.waitpid(child, 0)[1] == 0
{textwrap.dedent(code)}"""
