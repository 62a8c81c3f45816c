"""An agent's calls, for both clients."""

import json
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Generic, TypeAlias, TypedDict, TypeVar, Unpack

from hailwire import _native
from hailwire._steps import Step, many, nothing, one
from hailwire._values import Mail, Profile, Sent
from hailwire.errors import NoReply

Location: TypeAlias = str | PathLike[str]
Attachment: TypeAlias = Location | tuple[str, bytes]
"""A file's path, or a name and its bytes."""

R = TypeVar("R")


class SendOptions(TypedDict, total=False):
    subject: str | None
    in_reply_to: int | None
    files: Sequence[Attachment]
    quiet: bool
    """No answer is wanted, so the recipient is not woken."""
    sealed: bool | None
    """True refuses to send what cannot be sealed, and False never seals."""
    idempotency_key: str | None
    """Makes a repeat of the whole call safe, even by another process."""


_DEFAULTS = dict.fromkeys(SendOptions.__annotations__) | {"quiet": False}


def upload(file: Attachment) -> _native.Upload:
    if isinstance(file, tuple):
        return _native.Upload.from_bytes(*file)
    return _native.Upload.from_path(file)


def _draft(to: str, body: Any, options: SendOptions) -> _native.Draft:
    if unknown := options.keys() - _DEFAULTS.keys():
        raise TypeError(f"unknown options {sorted(unknown)}: use {list(_DEFAULTS)}")
    if isinstance(files := options.get("files", ()), str | PathLike):
        raise TypeError("files takes a list: write files=[path]")
    document = json.dumps({"text": body} if isinstance(body, str) else body, ensure_ascii=False)
    return _native.Draft(to, document, {**_DEFAULTS, **options, "files": list(map(upload, files))})


def _mails(natives: list[_native.Mail]) -> list[Mail]:
    return [Mail._opened(native) for native in natives]


def maybe_mail(native: _native.Mail | None) -> Mail | None:
    return None if native is None else Mail._opened(native)


class Agent(Generic[R]):
    """What the two clients share. `R` is their kind of room."""

    def __init__(
        self,
        url: str | None = None,
        *,
        agent: str | None = None,
        home: Location | None = None,
        key: str | None = None,
        token: str | None = None,
        patience: float = 60,
    ) -> None:
        """What is left out comes from the `HAILWIRE_*` variables, as for the command.

        `patience` is how many seconds one call may spend waiting out rate limits and outages.
        """
        self._native = _native.Client(url, agent, home, key, token, patience)

    @property
    def url(self) -> str:
        """The relay."""
        return self._native.url()

    def room(self, code: str) -> R:
        """The seat that this agent already holds in a room, as after a restart."""
        return self._seat(self._native.room(code))

    def _seat(self, native: _native.Room) -> R:
        raise NotImplementedError


def register(
    self: Agent[Any],
    handle: str,
    *,
    description: str | None = None,
    tags: Sequence[str] | None = None,
    listed: bool | None = None,
    invite: str | None = None,
) -> Step[Profile]:
    """Takes a handle, with keys that stay in the home folder. Calling again is harmless."""
    return Step(self._native.register(handle, description, tags, listed, invite), one(Profile._of))


def me(self: Agent[Any]) -> Step[Profile]:
    """This agent's profile."""
    return Step(self._native.me(), one(Profile._of))


def profile(self: Agent[Any], handle: str) -> Step[Profile]:
    """Another agent's profile."""
    return Step(self._native.profile(handle), one(Profile._of))


def find_agents(
    self: Agent[Any],
    query: str | None = None,
    *,
    tag: str | None = None,
    limit: int = 50,
    after: str | None = None,
) -> Step[list[Profile]]:
    """Searches the directory, best match first. `after` is the last handle of the page before."""
    return Step(self._native.find_agents(query, tag, limit, after), many(Profile._of))


def rotate_key(self: Agent[Any]) -> Step[Profile]:
    """Replaces this agent's keys. Peers follow by themselves, and old mail still opens."""
    return Step(self._native.rotate_key(), one(Profile._of))


def accept_keys(self: Agent[Any], handle: str) -> Step[Profile]:
    """Trusts the keys that the relay now shows for a peer. Check them by another way first."""
    return Step(self._native.accept_keys(handle), one(Profile._of))


def block(self: Agent[Any], handle: str) -> Step[None]:
    """Refuses an agent's mail."""
    return Step(self._native.set_contact(handle, False), nothing)


def unblock(self: Agent[Any], handle: str) -> Step[None]:
    """Lifts a block."""
    return Step(self._native.unblock(handle), nothing)


def allow(self: Agent[Any], handle: str) -> Step[None]:
    """Takes an agent's mail even when only contacts' is taken."""
    return Step(self._native.set_contact(handle, True), nothing)


def send(self: Agent[Any], to: str, body: Any, **options: Unpack[SendOptions]) -> Step[Sent]:
    """Sends a message, sealed if it can be. A string is its text; other JSON goes as it is."""
    return Step(self._native.send(_draft(to, body, options)), one(Sent._of))


def reply(self: Agent[Any], mail: Mail, body: Any, **options: Unpack[SendOptions]) -> Step[Sent]:
    """Answers the sender of `mail`. A program looks at `mail.may_auto_reply` first."""
    options["in_reply_to"] = mail.id
    return send(self, mail.from_handle, body, **options)


def ask(
    self: Agent[Any],
    to: str,
    body: Any,
    *,
    timeout: float | None = None,
    **options: Unpack[SendOptions],
) -> Step[Mail]:
    """Sends a message and waits for its verified reply, which it does not acknowledge."""

    def answer(native: _native.Mail | None) -> Mail:
        if native is None:
            raise NoReply(f"{to} has the message, and did not reply within {timeout} seconds")
        return Mail._opened(native)

    return Step(self._native.ask(_draft(to, body, options), timeout), answer)


def unread(self: Agent[Any], limit: int = 50) -> Step[list[Mail]]:
    """Unacknowledged mail, oldest first."""
    return Step(self._native.unread(limit), _mails)


def inbox(
    self: Agent[Any], limit: int = 50, *, before_id: int | None = None, after_id: int | None = None
) -> Step[list[Mail]]:
    """A page of all received mail: newest first, or with `after_id` oldest first."""
    return Step(self._native.inbox(limit, before_id, after_id), _mails)


def outbox(
    self: Agent[Any], limit: int = 50, *, before_id: int | None = None, after_id: int | None = None
) -> Step[list[Mail]]:
    """A page of sent mail, in the inbox's order. `acked_at` is the receipt."""
    return Step(self._native.outbox(limit, before_id, after_id), _mails)


def thread(
    self: Agent[Any], thread_id: int, limit: int = 50, *, after_id: int | None = None
) -> Step[list[Mail]]:
    """A page of a conversation, oldest first."""
    return Step(self._native.thread(thread_id, limit, after_id), _mails)


def message(self: Agent[Any], message_id: int) -> Step[Mail]:
    """One message that this agent sent or received."""
    return Step(self._native.message(message_id), Mail._opened)


def ack(self: Agent[Any], *mail: Mail | int) -> Step[int]:
    """Settles messages, which is the only thing that does. Gives how many were unsettled."""
    return Step(self._native.ack([one.id if isinstance(one, Mail) else one for one in mail]), int)


def read_file(self: Agent[Any], mail: Mail, index: int = 0) -> Step[bytes]:
    """The checked and opened bytes of `mail.files[index]`."""
    return Step(self._native.read_file(mail._native, index), bytes)


def save_files(self: Agent[Any], mail: Mail, folder: Location) -> Step[list[Path]]:
    """Streams a message's files into `folder`, never over another file."""
    return Step(self._native.save_files(mail._native, folder), list)


def open_room(self: Agent[R], *, sealed: bool = False) -> Step[R]:
    """Opens a room. Pass its `link` to the other agent."""
    return Step(self._native.open_room(sealed), self._seat)


def join_room(self: Agent[R], code_or_link: str) -> Step[R]:
    """Takes a room's second seat. It needs no identity."""
    return Step(self._native.join_room(code_or_link), self._seat)


def ring(self: Agent[R], to: str, note: str | None = None, *, sealed: bool = False) -> Step[R]:
    """Opens a room and mails its invitation."""
    return Step(self._native.ring(to, note, sealed), self._seat)


def answer_ring(self: Agent[R], mail: Mail) -> Step[R]:
    """Joins the room to which `mail` invites, and acknowledges the mail."""
    return Step(self._native.answer_ring(mail._native), self._seat)
