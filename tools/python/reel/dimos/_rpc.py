from __future__ import annotations

import functools
import pickle
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, ClassVar, TypeAlias

from dimos.protocol.rpc.rpc_utils import deserialize_exception, serialize_exception
from dimos.protocol.rpc.spec import DEFAULT_RPC_TIMEOUT, DEFAULT_RPC_TIMEOUTS, RPCSpec
from dimos.utils.logging_config import setup_logger

from .._client import Client
from .._errors import Error, RemoteError, make_error
from .._process import PerProcess
from .._server import Request, Server

logger = setup_logger()

Arguments: TypeAlias = tuple[Any, dict[str, Any]]

# A server that does not exist rings no bell.
_RETRY_INTERVAL = 0.02


class RPC(PerProcess, RPCSpec):
    """dimos's RPC over reel's. `Module/method` is served by the server `dimos/Module`, of which there can be only one.

    Exceptions cross as with dimos's own: a built-in one as itself, any other as dimos's RemoteError, both with the
    remote traceback. A server that dies ends its calls at once, with reel.Error. A forked child serves nothing of its
    parent's.
    """

    #: Bounds the pickled arguments and result. Each call under way occupies so much shared memory.
    message_bytes_max: ClassVar[int] = 4 << 20

    def __init__(
        self, rpc_timeouts: dict[str, float] | None = None, default_rpc_timeout: float = DEFAULT_RPC_TIMEOUT
    ) -> None:
        self.rpc_timeouts = dict(DEFAULT_RPC_TIMEOUTS if rpc_timeouts is None else rpc_timeouts)
        self.default_rpc_timeout = default_rpc_timeout
        PerProcess.__init__(self)

    def _start_over(self) -> None:
        self._lock = threading.RLock()  # A signal's handler may call or stop too.
        self._functions: dict[str, Callable[..., Any]] = {}
        self._servers: dict[str, Server] = {}
        self._clients: dict[str, Client] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.rpc_timeouts, self.default_rpc_timeout)

    def stop(self) -> None:
        with self._lock:
            servers, self._servers = list(self._servers.values()), {}
            clients, self._clients = list(self._clients.values()), {}
        # Clients first, since a handler may be waiting for a call of its own.
        for client in clients:
            client.close()
        for server in servers:
            server.close()

    def serve_rpc(self, f: Callable[..., Any], name: str | None = None) -> Callable[[], None]:
        name = name or f.__name__
        owner = _server_of(name)
        with self._lock:
            if (server := self._servers.get(owner)) is None:
                server = self._servers[owner] = Server(owner, message_bytes_max=self.message_bytes_max)
            self._functions[name] = f
            server.serve(name, self._answer)
            server.start()

        def unserve() -> None:
            if self._functions.get(name) is f:
                self._functions.pop(name, None)

        return unserve

    def call(self, name: str, arguments: Arguments, cb: Callable[[Any], object] | None) -> Callable[[], object] | None:
        """`cb` gets the result or the exception. If nobody serves `name`, that is a reel.Error, at once."""
        if cb is None:
            self.call_nowait(name, arguments)
            return None
        try:
            future = self._client(name).submit(name, pickle.dumps(arguments), timeout=None)
        except Error as error:
            cb(error)
            return _nothing
        wanted = [cb]
        future.add_done_callback(functools.partial(_call_back, wanted))
        return wanted.clear

    def call_nowait(self, name: str, arguments: Arguments) -> None:
        try:
            self._client(name).notify(name, pickle.dumps(arguments))
        except Error as error:
            if error.code != "no_server":
                raise
            logger.warning(f"{name} was not called: {error}")  # dimos stops modules this way, gone or not.

    def call_sync(
        self, name: str, arguments: Arguments, rpc_timeout: float | None = None
    ) -> tuple[Any, Callable[[], None]]:
        """Within its timeout, it waits for `name` to be served."""
        if rpc_timeout is None:
            method = name.rpartition("/")[2]
            rpc_timeout = self.rpc_timeouts.get(name) or self.rpc_timeouts.get(method, self.default_rpc_timeout)
        client, payload = self._client(name), pickle.dumps(arguments)
        deadline = time.monotonic() + rpc_timeout
        while True:
            try:
                reply = client.call(name, payload, timeout=deadline - time.monotonic())
                break
            except Error as error:
                if error.code != "timeout" and not _has_not_run(error):
                    raise
                if error.code == "timeout" or time.monotonic() + _RETRY_INTERVAL >= deadline:
                    text = f"RPC call to '{name}' timed out after {rpc_timeout} seconds: {error}"
                    raise make_error("timeout", text) from None
            time.sleep(_RETRY_INTERVAL)
        result = _outcome(reply)
        if isinstance(result, BaseException):
            raise result
        return result, _nothing

    def _client(self, name: str) -> Client:
        owner = _server_of(name)
        with self._lock:
            return self._clients.get(owner) or self._clients.setdefault(owner, Client(owner))

    def _answer(self, request: Request) -> bytes:
        function = self._functions.get(request.method)
        if function is None:
            raise RemoteError("unknown_method", f"'{request.method}' is no longer served")
        try:
            args, kwargs = pickle.loads(request.payload)
            return pickle.dumps((function(*args, **kwargs), None))
        except Exception as error:
            logger.exception(f"Exception in RPC handler for {request.method}: {error}")
            raised = serialize_exception(error)
        try:
            return pickle.dumps((None, raised))
        except Exception:
            return pickle.dumps((None, {**raised, "args": tuple(map(repr, raised["args"]))}))


def _server_of(name: str) -> str:
    return "dimos/" + (name.rpartition("/")[0] or name)


def _has_not_run(error: Error) -> bool:
    return error.code in ("no_server", "busy") or (isinstance(error, RemoteError) and error.type == "unknown_method")


def _outcome(reply: bytes) -> Any:
    result, raised = pickle.loads(reply)
    return result if raised is None else deserialize_exception(raised)


def _call_back(wanted: list[Callable[[Any], object]], future: Future[bytes]) -> None:
    try:
        outcome = _outcome(future.result())
    except Exception as error:
        outcome = error
    for callback in wanted:
        callback(outcome)


def _nothing() -> None:
    pass
