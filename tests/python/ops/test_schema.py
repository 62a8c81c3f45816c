"""Schemathesis makes up calls from the OpenAPI document. No answer may fall outside it."""

import os
import subprocess

import pytest
from rig import NO_RATES, Seat, ok

EXAMPLES = os.environ.get("HAILWIRE_SCHEMA_EXAMPLES", "10")
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]
CALLERS = {
    # The stream has no end, and the others would take away the caller's own credentials. A
    # webhook would have the relay look up made-up names.
    "agent": [
        *("--exclude-tag", "operator", "--exclude-tag", "rooms"),
        *("--exclude-path", "/v1/inbox/stream"),
        *("--exclude-name", "DELETE /v1/me", "--exclude-name", "POST /v1/me/keys"),
        *("--exclude-name", "PUT /v1/me/webhook"),
    ],
    "seat": ["--include-tag", "rooms"],
    "operator": ["--include-tag", "operator"],
}


@pytest.mark.parametrize("caller", CALLERS)
def test_no_answer_is_outside_the_document(start_relay, tmp_path, caller):
    relay = start_relay(*NO_RATES, "--limit", "room_wait=10ms")
    agent, seat = relay.register("alice"), Seat(relay.http)
    ok(Seat(relay.http, seat.code).post("send", text="hello"))
    credentials = {
        "agent": f"Bearer {agent}",
        "seat": seat.headers["Authorization"],
        "operator": f"Bearer {relay.operator_token}",
    }
    # Made-up names would all be unknown, and the calls would end at a 404.
    (tmp_path / "schemathesis.toml").write_text(
        f'[parameters]\ncode = "{seat.code}"\nhandle = "alice"\n'
    )
    command = ["schemathesis", "run", f"{relay.url}/openapi.json", "--url", relay.url]
    command += ["--header", f"Authorization: {credentials[caller]}", *CALLERS[caller]]
    command += ["--checks", ",".join(CHECKS), "--phases", "coverage,fuzzing", "--no-color"]
    command += ["--max-examples", EXAMPLES, "--seed", "1", "--suppress-health-check", "all"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    print(run.stdout[-600:])
    assert run.returncode == 0, run.stdout + run.stderr
    assert "panicked" not in relay.log()
