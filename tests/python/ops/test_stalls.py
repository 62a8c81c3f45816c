"""Every way of stalling ends within 30 seconds, and a slow but steady peer is left alone."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

from rig import (
    KIB,
    LARGEST_TEXT,
    MIB,
    NO_RATES,
    Crowd,
    Seat,
    bearer,
    head,
    make_certificate,
    metric,
    ok,
    status_of,
)

DEADLINE = 30


def is_dropped(peer, drip=b""):
    """Sends `drip` each second until the relay closes the connection or the deadline passes."""
    peer.settimeout(1)
    deadline = time.monotonic() + DEADLINE
    with contextlib.suppress(ConnectionError):
        while time.monotonic() < deadline:
            peer.sendall(drip)
            with contextlib.suppress(TimeoutError):
                if not peer.recv(4 * KIB):
                    return True
        return False
    return True


def upload_slowly(peer, pieces):
    for _ in range(pieces):
        time.sleep(1)
        peer.sendall(bytes(4 * KIB))
    return status_of(peer)


def test_every_stall_at_once(start_relay, tmp_path):
    """One test, since each case takes most of half a minute."""
    relay = start_relay(*NO_RATES)
    _, chain, key = make_certificate(tmp_path)
    secure = start_relay("--tls-cert", chain, "--tls-key", key)
    agent = bearer(relay.register("slow"))
    sender = Seat(relay.http)
    reader = Seat(relay.http, sender.code)
    ok(sender.post("send", text=LARGEST_TEXT))

    def post(path, length=100 * KIB):
        return head("POST", path, {**agent, "Content-Length": length})

    chunked = head("POST", "/v1/messages", {"Transfer-Encoding": "chunked"})
    stalls = {
        "silence": (b"", b""),
        "idle after a request": (head("GET", "/healthz"), b""),
        "half a head": (b"GET /healthz HTTP/1.1\r\nHo", b""),
        "dripped head": (b"GET /healthz HTTP/1.1\r\nX-Slow: ", b"x"),
        "no body": (post("/v1/messages"), b""),
        "dripped body": (post("/v1/messages"), b" "),
        "dripped after a fast start": (post("/v1/send", 2 * MIB) + bytes(MIB), b" "),
        "dripped chunks": (chunked, b"1\r\n \r\n"),
        "dripped upload": (post("/v1/files"), b" "),
        "dripped to a page": (post("/mcp"), b" "),
    }
    with Crowd(relay) as crowd, Crowd(secure) as tls_crowd, ThreadPoolExecutor(16) as threads:
        unread = crowd.connect(head("GET", f"/v1/recv?code={reader.code}", reader.headers))
        assert status_of(unread) == 200
        assert metric(relay, "buffered_bytes") > 12 * MIB
        dropped = {
            name: threads.submit(is_dropped, crowd.connect(start), drip)
            for name, (start, drip) in stalls.items()
        }
        hello = tls_crowd.connect(b"\x16\x03\x01\x10\x00")
        dropped["dripped handshake"] = threads.submit(is_dropped, hello, b"\x00")
        steady = crowd.connect(post("/v1/files", DEADLINE * 4 * KIB))

        assert upload_slowly(steady, DEADLINE) == 201
        assert [name for name, outcome in dropped.items() if not outcome.result()] == []
        assert metric(relay, "buffered_bytes") == 0, "the unread answer is still held"
