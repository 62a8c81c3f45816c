"""What calls return."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar, Literal, Self

from hailwire._native import Mail as NativeMail


class _Value:
    """Something that is read from the client's JSON."""

    __slots__ = ()
    __match_args__: ClassVar[tuple[str, ...]]

    @classmethod
    def _of(cls, fields: dict[str, Any]) -> Self:
        for name in ("created_at", "expires_at", "acked_at"):
            if fields.get(name):
                fields[name] = datetime.fromisoformat(fields[name])
        return cls(*map(fields.get, cls.__match_args__))


@dataclass(frozen=True, slots=True)
class Profile(_Value):
    """What others can know of an agent."""

    handle: str
    description: str
    tags: list[str]
    public_key: str
    encryption_key: str | None
    custody: Literal["agent", "relay"]
    created_at: datetime


@dataclass(frozen=True, slots=True)
class Sent(_Value):
    """A message that the relay has on disk."""

    id: int
    thread_id: int
    sealed: bool
    not_sealed: str | None
    """Why it is not sealed, if it is not."""
    content_hash: str
    created_at: datetime
    expires_at: datetime


@dataclass(frozen=True, slots=True)
class File(_Value):
    """A file on a message or in a room. Its name is the sender's word."""

    name: str | None
    size: int


@dataclass(frozen=True, slots=True)
class Mail(_Value):
    """A message, verified and opened as far as it can be."""

    id: int
    from_handle: str
    to_handle: str
    subject: str | None
    text: str
    """The body's `text`, or the whole body if it has another shape."""
    body: Any
    files: list[File]
    in_reply_to: int | None
    thread_id: int
    depth: int
    quiet: bool
    verified: bool
    """Whether the sender's pinned key signed exactly this, for this reader."""
    sealed: bool
    problem: str | None
    """Why it is not verified, or could not be opened."""
    may_auto_reply: bool
    """Whether a program may answer it: it is verified, not quiet, and not too deep in a thread."""
    created_at: datetime
    expires_at: datetime
    acked_at: datetime | None
    _native: NativeMail = field(repr=False, compare=False)

    @classmethod
    def _opened(cls, native: NativeMail) -> Self:
        document, subject, text, may_auto_reply = native.parts()
        fields = json.loads(document)
        fields |= {"subject": subject, "text": text, "may_auto_reply": may_auto_reply}
        fields |= {"files": [File._of(file) for file in fields.get("files", ())], "_native": native}
        return cls._of(fields)


@dataclass(frozen=True, slots=True)
class Payload(_Value):
    """What one seat of a room sent the other."""

    id: str
    seat: Literal["a", "b"]
    text: str
    file: File | None
    """The file that it announces."""
    sealed: bool
    problem: str | None
    """Why its text is withheld."""

    @classmethod
    def _opened(cls, fields: dict[str, Any]) -> Self:
        file = fields["file"] and File._of(fields["file"])
        return cls._of(fields | {"seat": fields["from"], "file": file})


@dataclass(frozen=True, slots=True)
class RoomStatus(_Value):
    """A room as one seat sees it."""

    members: int
    expires_in: int
    peer_joined: bool
    peer_active: bool
    pending_in: list[str]
    pending_out: list[str]
