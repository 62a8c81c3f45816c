"""Each call is written once, as a `Step`, and then made blocking or awaitable."""

import atexit
import functools
import json
from collections.abc import Callable, Coroutine
from typing import Any, Generic, ParamSpec, TypeVar

from hailwire import _native

P = ParamSpec("P")
T = TypeVar("T")

atexit.register(_native.shut_down)


class Step(Generic[T]):
    """A native call that has not begun, and what turns its result into a `T`."""

    __slots__ = ("call", "convert")

    def __init__(self, call: _native.Call, convert: Callable[[Any], T]) -> None:
        self.call = call
        self.convert = convert

    def wait(self) -> T:
        return self.convert(self.call.wait())

    async def finish(self) -> T:
        import asyncio  # Here, because it is slow to load and the command has no use for it.

        ended = asyncio.Event()
        notify = functools.partial(asyncio.get_running_loop().call_soon_threadsafe, ended.set)
        started = self.call.start(notify)
        try:
            await ended.wait()
        finally:
            started.cancel()
        return self.convert(started.result())


def one(read: Callable[[Any], T]) -> Callable[[str], T]:
    """Reads the JSON of one value."""
    return lambda document: read(json.loads(document))


def many(read: Callable[[Any], T]) -> Callable[[str], list[T]]:
    """Reads the JSON of a list."""
    return lambda document: [read(item) for item in json.loads(document)]


def nothing(_: object) -> None:
    """Reads no result."""


def blocking(make: Callable[P, Step[T]]) -> Callable[P, T]:
    @functools.wraps(make, assigned=("__name__", "__doc__"))
    def method(*args: P.args, **kwargs: P.kwargs) -> T:
        return make(*args, **kwargs).wait()

    return method


def awaitable(make: Callable[P, Step[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    @functools.wraps(make, assigned=("__name__", "__doc__"))
    async def method(*args: P.args, **kwargs: P.kwargs) -> T:
        return await make(*args, **kwargs).finish()

    return method
