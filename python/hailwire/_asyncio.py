"""The client for asyncio."""

from collections.abc import AsyncIterator

from hailwire import _agent, _native, _seat
from hailwire._steps import Step, awaitable
from hailwire._values import Mail


class AsyncRoom(_seat.Seat):
    """One seat of a room."""

    send = awaitable(_seat.send)
    send_file = awaitable(_seat.send_file)
    recv = awaitable(_seat.recv)
    save_file = awaitable(_seat.save_file)
    ack = awaitable(_seat.ack)
    status = awaitable(_seat.status)
    until_joined = awaitable(_seat.until_joined)
    until_acked = awaitable(_seat.until_acked)
    close = awaitable(_seat.close)


class AsyncClient(_agent.Agent[AsyncRoom]):
    """One caller of one relay. Cancelling a call ends it, and loses no mail."""

    register = awaitable(_agent.register)
    me = awaitable(_agent.me)
    profile = awaitable(_agent.profile)
    find_agents = awaitable(_agent.find_agents)
    rotate_key = awaitable(_agent.rotate_key)
    accept_keys = awaitable(_agent.accept_keys)
    block = awaitable(_agent.block)
    unblock = awaitable(_agent.unblock)
    allow = awaitable(_agent.allow)
    send = awaitable(_agent.send)
    reply = awaitable(_agent.reply)
    ask = awaitable(_agent.ask)
    unread = awaitable(_agent.unread)
    inbox = awaitable(_agent.inbox)
    outbox = awaitable(_agent.outbox)
    thread = awaitable(_agent.thread)
    message = awaitable(_agent.message)
    ack = awaitable(_agent.ack)
    read_file = awaitable(_agent.read_file)
    save_files = awaitable(_agent.save_files)
    open_room = awaitable(_agent.open_room)
    join_room = awaitable(_agent.join_room)
    ring = awaitable(_agent.ring)
    answer_ring = awaitable(_agent.answer_ring)

    async def watch(self, timeout: float | None = None) -> AsyncIterator[Mail]:
        """Unread mail, then new mail as it comes, until none has for `timeout` seconds.

        It acknowledges nothing, and goes on when the relay restarts.
        """
        watch = self._native.watch()
        while mail := await Step(watch.next(timeout), _agent.maybe_mail).finish():
            yield mail

    def _seat(self, native: _native.Room) -> AsyncRoom:
        return AsyncRoom(native)
