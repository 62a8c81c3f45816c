"""Under a steady mixed load and a short retention, memory, descriptors and disk level off."""

import os
import random
import time
from statistics import median

from rig import KIB, MIB, NO_RATES, Agent, Crowd, Seat, bearer, descriptors, head, memory, ok

SECONDS = int(os.environ.get("HAILWIRE_SOAK_SECONDS", "60"))
ROUNDS_PER_SECOND = 4
# The relay sweeps every ten seconds, so a life this long is soon in balance.
LIFE = f"{max(3, SECONDS // 30)}s"
# What may be added between the middle third and the last, beside a tenth: caches that still fill.
SLACK = {"memory": 4 * MIB, "descriptors": 4, "disk": 2 * MIB}


def disk(relay):
    return sum(entry.stat().st_size for entry in os.scandir(relay.data) if entry.is_file()) + sum(
        256 * KIB for _ in os.scandir(relay.data / "files")
    )


def one_round(relay, sender, reader, token, chance):
    for _ in range(10):
        text = chance.randbytes(chance.choice([100, 500, 8 * KIB])).hex()
        ok(sender.mail(reader.handle, text))
    file = ok(sender.post("/v1/files", content=chance.randbytes(256 * KIB)))
    files = [{name: file[name] for name in ("id", "sha256", "size")}]
    ok(sender.mail(reader.handle, "see the file", files=files))
    unread = ok(reader.get("/v1/inbox?wait=1000"))["messages"]
    # Some mail is left to expire unread, and some rooms to expire open.
    ok(reader.post("/v1/inbox/ack", json={"ids": [mail["id"] for mail in unread[1:]]}))

    opener = Seat(relay.http)
    joiner = Seat(relay.http, opener.code)
    opener.post("send", text=chance.randbytes(16 * KIB).hex())
    if joiner.get("recv", wait=0).is_success and chance.random() < 0.5:
        joiner.post("close", force=True)

    with Crowd(relay) as abandoned:
        abandoned.connect(head("GET", "/v1/inbox/stream", token))
        abandoned.connect(head("POST", "/v1/files", {**token, "Content-Length": MIB}) + bytes(KIB))
        abandoned.connect(head("GET", f"/{chance.random()}"))


def test_a_soak(start_relay):
    lives = f"retention={LIFE},room_lifetime={LIFE}"
    relay = start_relay(*NO_RATES, "--limit", lives)
    agents = [Agent(relay.url, f"agent{number}") for number in range(8)]
    token, chance = bearer(relay.register("drifter")), random.Random(1)
    began, samples = time.monotonic(), []
    while (elapsed := time.monotonic() - began) < SECONDS:
        one_round(relay, *chance.sample(agents, 2), token, chance)
        levels = {"memory": memory(relay), "descriptors": descriptors(relay), "disk": disk(relay)}
        samples.append((int(3 * elapsed / SECONDS), levels))
        # Rounds that were late are not made up for, which would raise the levels.
        time.sleep(max(0, began + elapsed + 1 / ROUNDS_PER_SECOND - time.monotonic()))

    stats = ok(relay.http.get("/v1/stats"))
    print(f"{SECONDS} s: {stats['total_messages']} messages, {len(samples)} files and rooms")
    for name, slack in SLACK.items():
        thirds = [[levels[name] for at, levels in samples if at == third] for third in range(3)]
        print(f"{name}, median of each third: {[int(median(third)) for third in thirds]}")
        assert median(thirds[2]) <= max(thirds[0] + thirds[1]) * 1.1 + slack, name
    assert "panicked" not in relay.log()
