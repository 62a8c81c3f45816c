"""The system's clock steps back and forward under a running relay."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from rig import Agent, Seat, eventually, metric, ok

HOUR = 3600


class Machine:
    """A relay whose wall clock can be stepped, and an agent whose clock follows."""

    def __init__(self, start_relay, folder):
        self._offset = folder / "offset"
        self._offset.write_text("+0")
        [library] = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
        env = {
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(self._offset),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        }
        self.relay = start_relay("--limit", "inbox_poll=off,messages=3/5s", env=env)
        self.alice = Agent(self.relay.url, "alice")

    def step_to(self, seconds):
        staged = self._offset.with_suffix(".new")
        staged.write_text(f"{seconds:+}")
        staged.replace(self._offset)
        self.alice.clock = lambda: time.time() + seconds

    def send(self, text):
        return ok(self.alice.mail("alice", text))["id"]

    def texts_after(self, cursor):
        page = ok(self.alice.get(f"/v1/inbox?after_id={cursor}"))
        return [mail["body"] for mail in page["messages"]]


@pytest.fixture
def machine(start_relay, tmp_path):
    return Machine(start_relay, tmp_path)


def test_a_cursor_misses_nothing_after_a_step_back_even_across_a_restart(machine):
    cursor = machine.send("before")
    machine.step_to(-24 * HOUR)
    machine.send("after")
    machine.relay.stop()
    machine.relay.start()
    machine.send("restarted")
    assert machine.texts_after(cursor) == ["after", "restarted"]


def test_a_step_back_stretches_neither_a_wait_nor_a_rate(machine):
    while machine.alice.mail("alice", "spend").is_success:
        pass
    with ThreadPoolExecutor(1) as thread:
        parked = thread.submit(Seat(machine.relay.http).get, "recv", wait=3000)
        eventually("it was parked", lambda: parked.done() or metric(machine.relay, "waits"))
        machine.step_to(-HOUR)
        assert ok(parked.result()) == {"messages": []}
    eventually("the rate cleared", lambda: machine.alice.mail("alice", "again").is_success)


def test_a_signer_left_behind_by_a_step_is_told_the_relays_time(machine):
    machine.step_to(HOUR)
    machine.alice.clock = time.time
    refusal = machine.alice.get("/v1/me")
    assert (refusal.status_code, "server_time" in refusal.json()) == (401, True)


def test_a_step_forward_expires_only_what_is_due(machine):
    seat = Seat(machine.relay.http)
    machine.send("lasts a month")
    machine.step_to(2 * HOUR)
    assert seat.get("status").status_code == 404
    assert machine.texts_after(0) == ["lasts a month"]
    machine.step_to(31 * 24 * HOUR)
    assert machine.texts_after(0) == []


def test_a_replay_is_still_known_after_a_step_forward_and_back(machine):
    first = machine.alice.mail("alice", "once")
    machine.step_to(600)
    # A start sweeps away what it takes to be old.
    machine.relay.stop()
    machine.relay.start()
    machine.step_to(0)
    assert ok(machine.relay.http.send(first.request))["id"] == ok(first)["id"]
