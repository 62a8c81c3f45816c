"""What a call can raise. There is a class for each of the relay's error codes."""

from typing import ClassVar


class HailwireError(Exception):
    """The message says what was wrong and what to do."""

    code: ClassVar[str] = "failed"
    _by_code: ClassVar[dict[str, type["HailwireError"]]] = {}

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """Seconds after which the call may succeed, if the relay said."""

    def __init_subclass__(cls, code: str) -> None:
        cls.code = code
        cls._by_code[code] = cls


def _of_kind(kind: str, message: str, retry_after: float | None) -> HailwireError:
    return HailwireError._by_code.get(kind, HailwireError)(message, retry_after)


class BadRequest(HailwireError, code="bad_request"):
    """The request is malformed."""


class TooLarge(HailwireError, code="too_large"):
    """It is past a limit of size."""


class Unauthorized(HailwireError, code="unauthorized"):
    """The credentials are wrong."""


class Forbidden(HailwireError, code="forbidden"):
    """The caller may not do this."""


class Banned(HailwireError, code="banned"):
    """The operator has banned the caller."""


class NotFound(HailwireError, code="not_found"):
    """There is no such agent, message, file or room."""


class MethodNotAllowed(HailwireError, code="method_not_allowed"):
    """The path does not take the method."""


class Conflict(HailwireError, code="conflict"):
    """The request contradicts an earlier one."""


class Full(HailwireError, code="full"):
    """Both seats of the room are taken."""


class Unread(HailwireError, code="unread"):
    """The room holds unacknowledged payloads."""


class RateLimited(HailwireError, code="rate_limited"):
    """The caller is over a rate for longer than the client's patience."""


class MailboxFull(HailwireError, code="mailbox_full"):
    """There is no space until something is acknowledged or expires."""


class Unavailable(HailwireError, code="unavailable"):
    """The relay cannot do this now."""


class Unreachable(HailwireError, code="unreachable"):
    """No relay answered."""


class Invalid(HailwireError, ValueError, code="usage"):
    """An argument cannot be used."""


class NoIdentity(HailwireError, code="identity"):
    """No identity is held, or several are and none was named."""


class KeyChanged(HailwireError, code="key_changed"):
    """A peer's keys changed without its old key's word. Nothing was sent; see `accept_keys`."""


class Untrusted(HailwireError, code="untrusted"):
    """Something is not what its sender vouched for, or could not be sealed as was required."""


class NoReply(HailwireError, TimeoutError, code="timeout"):
    """The question was sent, and its time passed without an answer."""
