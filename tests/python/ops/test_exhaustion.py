"""Peers that take all they can do not exhaust a relay, and an ordinary client keeps working."""

import contextlib
import json
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from rig import (
    KIB,
    LARGEST_TEXT,
    MIB,
    NO_RATES,
    Crowd,
    Seat,
    bearer,
    descriptors,
    eventually,
    head,
    memory,
    metric,
    ok,
    ordinary_client,
    status_of,
)

MEMORY_CAP = 512 * MIB
MCP = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}


@pytest.fixture
def besieged(start_relay):
    """A relay that must serve an ordinary client throughout, within the cap, and then recover."""
    # Memory grows with the threads that build answers, and the cap is that of a small machine.
    relay = start_relay(*NO_RATES, env={"TOKIO_WORKER_THREADS": "2"})
    with ordinary_client(relay):
        yield relay
    peak = memory(relay, "VmHWM")
    print(f"peak memory: {peak // MIB} MiB")
    assert peak < MEMORY_CAP
    eventually("the buffers were given back", lambda: metric(relay, "buffered_bytes") == 0)
    eventually("the descriptors were given back", lambda: descriptors(relay) < 64)
    assert "panicked" not in relay.log()


def full_inbox(relay):
    """The credentials of an agent whose inbox fills the largest page."""
    hoarder = bearer(relay.register("hoarder"))
    request = {"to": "hoarder", "body": "x" * 63 * KIB}
    for _ in range(200):
        ok(relay.http.post("/v1/messages", json=request, headers=hoarder))
    return hoarder


@pytest.mark.parametrize(
    ("path", "readers"),
    [("/v1/inbox?limit=200", 48), ("/v1/inbox/stream", 200)],
    ids=["page", "stream"],
)
def test_readers_that_never_read_their_mail(besieged, path, readers):
    request = head("GET", path, full_inbox(besieged))
    with Crowd(besieged) as crowd:
        statuses = [status_of(peer) for peer in [crowd.connect(request) for _ in range(readers)]]
        assert 200 in statuses
        assert set(statuses) <= {200, 503, None}


def test_a_stalled_sender_gives_way_to_one_that_moves(start_relay):
    relay = start_relay("--limit", "buffers=8MiB")
    stalled = head("POST", "/v1/send", {**bearer("any"), "Content-Length": 6 * MIB})
    seat = Seat(relay.http)
    with Crowd(relay) as crowd:
        peer = crowd.connect(stalled + bytes(5 * MIB))
        eventually("it was counted", lambda: metric(relay, "buffered_bytes") >= 5 * MIB)
        eventually("a send got in", lambda: seat.post("send", text="x" * 2 * MIB).is_success)
        assert status_of(peer) is None
    assert metric(relay, "connections_dropped_total") == 1


def test_readers_that_never_read_a_room(besieged):
    sender = Seat(besieged.http)
    reader = Seat(besieged.http, sender.code)
    ok(sender.post("send", text=LARGEST_TEXT))
    request = head("GET", f"/v1/recv?code={reader.code}", reader.headers)
    with Crowd(besieged) as crowd:
        statuses = {status_of(peer) for peer in [crowd.connect(request) for _ in range(50)]}
        assert 200 in statuses
        eventually("a reader that reads was served", lambda: reader.get("recv").is_success)


def stored_file(relay, size):
    """The path of a file of `size` bytes, and the credentials that fetch it."""
    owner = bearer(relay.register("owner"))
    file = ok(relay.http.post("/v1/files", content=bytes(size), headers=owner))
    return f"/v1/files/{file['id']}", owner


def test_downloads_that_are_never_read(besieged):
    path, owner = stored_file(besieged, 8 * MIB)
    with Crowd(besieged) as crowd:
        peers = [crowd.connect(head("GET", path, owner)) for _ in range(1500)]
        assert 200 in {status_of(peer) for peer in peers}
        eventually(
            "a reader that reads got all of it",
            lambda: len(besieged.http.get(path, headers=owner).content) == 8 * MIB,
        )


def test_a_download_that_finds_no_space_is_refused_before_it_begins(start_relay):
    relay = start_relay("--limit", "buffers=1MiB")
    path, owner = stored_file(relay, 32 * MIB)
    with Crowd(relay) as crowd:
        peers = [crowd.connect(head("GET", path, owner)) for _ in range(40)]
        assert {status_of(peer) for peer in peers} == {200, 503}


@pytest.mark.parametrize(
    ("path", "headers", "size", "senders"),
    [
        ("/v1/send", bearer("any"), 12 * MIB, 80),
        ("/v1/messages", {}, 500 * KIB, 1500),
        ("/mcp", MCP, MIB, 800),
    ],
    ids=["room", "mail", "mcp"],
)
def test_requests_that_stop_one_byte_short(besieged, path, headers, size, senders):
    request = head("POST", path, {**headers, "Content-Length": size + 1}) + bytes(size)
    with Crowd(besieged) as crowd:
        for _ in range(senders):
            crowd.connect(request)
        seat = Seat(besieged.http)
        eventually("a large send got in", lambda: seat.post("send", text=LARGEST_TEXT).is_success)


def test_uploads_that_never_finish(besieged):
    headers = {**bearer(besieged.register("owner")), "Content-Length": 100 * MIB}
    request = head("POST", "/v1/files", headers) + bytes(MIB)
    with Crowd(besieged) as crowd:
        for _ in range(600):
            crowd.connect(request)
    files = besieged.data / "files"
    eventually("the pieces were erased", lambda: not any(files.iterdir()))


@pytest.mark.parametrize("path", ["/v1/messages", "/v1/send", "/v1/files", "/mcp"])
def test_a_chunked_request_without_end_is_cut_off(besieged, path):
    headers = {**bearer(besieged.register("talker")), **MCP, "Transfer-Encoding": "chunked"}
    chunk = b"%x\r\n%s\r\n" % (MIB, bytes(MIB))
    with Crowd(besieged) as crowd, ThreadPoolExecutor(1) as thread:
        peer = crowd.connect(head("POST", path, headers))
        status = thread.submit(status_of, peer)
        with contextlib.suppress(ConnectionError):
            for _ in range(200):
                if not status.done():
                    peer.sendall(chunk)
        assert status.result() in {400, 413}


@pytest.mark.parametrize("path", ["/v1/messages", "/v1/send", "/v1/files", "/mcp"])
def test_a_request_that_announces_too_much_is_refused_unread(relay, path):
    headers = {**bearer(relay.register("talker")), **MCP, "Content-Length": 1 << 40}
    with Crowd(relay) as crowd:
        assert status_of(crowd.connect(head("POST", path, headers))) in {400, 413}


def test_many_of_the_longest_texts_at_once_are_each_stored_or_told_to_retry(besieged):
    def send(seat):
        request = json.dumps({"code": seat.code, "text": "x" * 2 * MIB})
        return besieged.http.post("/v1/send", content=request, headers=seat.headers).status_code

    seats = [Seat(besieged.http) for _ in range(96)]
    with ThreadPoolExecutor(len(seats)) as threads:
        statuses = list(threads.map(send, seats))
    assert set(statuses) <= {200, 503}
    assert ok(besieged.http.get("/v1/stats"))["messages"] >= statuses.count(200) > 0


def test_heads_that_never_end(besieged):
    with Crowd(besieged) as crowd:
        for _ in range(2000):
            crowd.connect(b"GET /v1/about HTTP/1.1\r\nX-Padding: " + b"x" * 30 * KIB)
        assert status_of(crowd.connect(head("GET", "/", {"X-Padding": "x" * 100 * KIB}))) == 431


def test_connections_stay_under_the_descriptor_limit_and_idle_ones_make_way(start_relay):
    relay = start_relay(*NO_RATES, wrapper=("prlimit", "--nofile=128:512"))
    most = int(ok(relay.http.get("/v1/limits"))["connections"])
    assert 128 < most < 512
    with Crowd(relay) as crowd:
        for _ in range(1000):
            crowd.connect()
        assert descriptors(relay) < 512
        # The youngest counts as idle a second after the relay has come to it.
        eventually("one made way", lambda: status_of(crowd.connect(head("GET", "/readyz"))) == 200)
        time.sleep(1.5)
        with ordinary_client(relay):
            assert httpx.get(f"{relay.url}/readyz", trust_env=False).status_code == 200
    assert "could not accept" not in relay.log()


def test_a_relay_with_every_connection_in_use_is_not_ready(start_relay):
    relay = start_relay("--limit", "connections=20")
    stream = head("GET", "/v1/inbox/stream", bearer(relay.register("reader")))
    with Crowd(relay) as crowd:
        streams = []
        while len(streams) < 20:
            peer = crowd.connect(stream)
            streams += [peer] if status_of(peer) == 200 else []
        assert status_of(crowd.connect(head("GET", "/readyz"))) == 503
        streams[0].close()
        eventually("it was ready", lambda: status_of(crowd.connect(head("GET", "/readyz"))) == 200)


def test_waits_and_rooms_past_their_limits_are_refused(start_relay):
    relay = start_relay(*NO_RATES, "--limit", "waits=500,rooms=500")
    seats = [Seat(relay.http) for _ in range(500)]
    assert "`rooms`" in relay.http.post("/v1/open").json()["message"]
    with Crowd(relay) as crowd:
        for seat in seats:
            crowd.connect(head("GET", f"/v1/recv?code={seat.code}", seat.headers))
        eventually("all were parked", lambda: metric(relay, "waits") == 500)
        assert "`waits`" in seats[0].get("recv").json()["message"]
        with ordinary_client(relay):
            ok(relay.http.get("/readyz"))


def test_one_address_cannot_fill_the_disk_through_many_rooms(start_relay):
    relay = start_relay("--limit", "room_uploads=4/30m")

    def upload():
        seat = Seat(relay.http)
        path = f"/v1/upload?code={seat.code}"
        return relay.http.post(path, content=bytes(2 * MIB), headers=seat.headers)

    assert [upload().status_code for _ in range(2)] == [200, 200]
    assert "`room_uploads`" in upload().json()["message"]
    assert len(list((relay.data / "files").iterdir())) == 2
