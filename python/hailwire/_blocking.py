"""The client whose calls block."""

from collections.abc import Iterator

from hailwire import _agent, _native, _seat
from hailwire._steps import Step, blocking
from hailwire._values import Mail


class Room(_seat.Seat):
    """One seat of a room."""

    send = blocking(_seat.send)
    send_file = blocking(_seat.send_file)
    recv = blocking(_seat.recv)
    save_file = blocking(_seat.save_file)
    ack = blocking(_seat.ack)
    status = blocking(_seat.status)
    until_joined = blocking(_seat.until_joined)
    until_acked = blocking(_seat.until_acked)
    close = blocking(_seat.close)


class Client(_agent.Agent[Room]):
    """One caller of one relay. Its calls release the GIL and end on Ctrl-C."""

    register = blocking(_agent.register)
    me = blocking(_agent.me)
    profile = blocking(_agent.profile)
    find_agents = blocking(_agent.find_agents)
    rotate_key = blocking(_agent.rotate_key)
    accept_keys = blocking(_agent.accept_keys)
    block = blocking(_agent.block)
    unblock = blocking(_agent.unblock)
    allow = blocking(_agent.allow)
    send = blocking(_agent.send)
    reply = blocking(_agent.reply)
    ask = blocking(_agent.ask)
    unread = blocking(_agent.unread)
    inbox = blocking(_agent.inbox)
    outbox = blocking(_agent.outbox)
    thread = blocking(_agent.thread)
    message = blocking(_agent.message)
    ack = blocking(_agent.ack)
    read_file = blocking(_agent.read_file)
    save_files = blocking(_agent.save_files)
    open_room = blocking(_agent.open_room)
    join_room = blocking(_agent.join_room)
    ring = blocking(_agent.ring)
    answer_ring = blocking(_agent.answer_ring)

    def watch(self, timeout: float | None = None) -> Iterator[Mail]:
        """Unread mail, then new mail as it comes, until none has for `timeout` seconds.

        It acknowledges nothing, and goes on when the relay restarts.
        """
        watch = self._native.watch()
        while mail := Step(watch.next(timeout), _agent.maybe_mail).wait():
            yield mail

    def _seat(self, native: _native.Room) -> Room:
        return Room(native)
