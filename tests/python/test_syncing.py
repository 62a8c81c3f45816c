"""What survives a power cut is what was synced, so the relay's system calls are the evidence."""

import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="strace is for Linux")


@contextmanager
def traced(relay, output, *options):
    """Runs strace on the relay for as long as the block lasts."""
    command = ["strace", "-f", "-y", "-o", output, "-p", str(relay.process.pid), *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as tracer:
        try:
            said = tracer.stderr.readline()
            if "not permitted" in said and not os.environ.get("CI"):
                pytest.skip(f"this user may not trace: {said}")
            assert "attached" in said, said
            yield
        finally:
            tracer.send_signal(signal.SIGINT)
            tracer.communicate()


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_every_write_is_synced_before_it_is_answered(relay, tmp_path):
    def post(path, token="", **content):
        answer = relay.http.post(path, headers=bearer(token) if token else {}, **content)
        return answer.raise_for_status().json()

    calls = "trace=fsync,fdatasync,write,writev,sendto,sendmsg"
    with traced(relay, tmp_path / "trace", "-e", calls):
        alice = relay.register("alice")
        sent = post("/v1/messages", alice, json={"to": "alice", "body": "hello"})
        post("/v1/inbox/ack", alice, json={"ids": [sent["id"]]})
        room = post("/v1/open")
        code = {"code": room["code"]}
        joiner = post("/v1/join", json=code)["token"]
        payload = post("/v1/send", room["token"], json=code | {"text": "hello"})
        post("/v1/ack", joiner, json=code | {"ids": [payload["id"]]})
        post("/v1/close", joiner, json=code)
        file = post("/v1/files", alice, content=b"bytes")

    *before_each_answer, _ = (tmp_path / "trace").read_text().split("HTTP/1.1 20")
    assert len(before_each_answer) == 9
    for calls in before_each_answer:
        assert re.search(r"sync.*\) += 0", calls), calls
    synced = re.findall(r"sync\(\d+<(.*?)>", before_each_answer[-1])
    assert any(file["id"] in path for path in synced), synced
    assert any(path.endswith("/files") for path in synced), synced


def test_what_could_not_be_synced_is_refused_and_not_delivered(relay, tmp_path):
    alice, operator = bearer(relay.register("alice")), bearer(relay.operator_token)
    room = relay.http.post("/v1/open").json()
    code = {"code": room["code"]}
    joiner = bearer(relay.http.post("/v1/join", json=code).json()["token"])

    with ThreadPoolExecutor() as pool:
        waits = [
            pool.submit(relay.http.get, "/v1/inbox?wait=5000", headers=alice),
            pool.submit(relay.http.get, "/v1/recv", params=code | {"wait": 5000}, headers=joiner),
        ]
        while relay.http.get("/v1/admin/status", headers=operator).json()["waits"] < 2:
            if any(wait.done() for wait in waits):
                break
            time.sleep(0.01)
        with traced(relay, tmp_path / "trace", "-e", "inject=fsync,fdatasync:error=EIO"):
            refused = [
                relay.http.post("/v1/messages", json={"to": "alice", "body": 1}, headers=alice),
                relay.http.post(
                    "/v1/send", json=code | {"text": "x"}, headers=bearer(room["token"])
                ),
                relay.http.post("/v1/files", content=b"bytes", headers=alice),
                relay.http.get("/readyz"),
            ]
            assert [answer.status_code for answer in refused] == [503] * 4
            assert [wait.result().json()["messages"] for wait in waits] == [[], []]

    recovered = relay.http.post("/v1/messages", json={"to": "alice", "body": 2}, headers=alice)
    assert recovered.status_code == 201
    assert [
        mail["body"] for mail in relay.http.get("/v1/inbox", headers=alice).json()["messages"]
    ] == [2]
