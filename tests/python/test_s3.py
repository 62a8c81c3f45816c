"""Files kept in S3, here served by rclone on loopback."""

import os
import re
import subprocess
import time

import pytest

PATIENCE = 60


@pytest.fixture
def s3(tmp_path):
    """The folder behind the bucket `mail`, and the variables with which a relay reaches it."""
    bucket = tmp_path / "mail"
    bucket.mkdir()
    command = [
        "rclone",
        "serve",
        "s3",
        tmp_path,
        "--addr",
        "127.0.0.1:0",
        "--auth-key",
        "relay,secret",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            found = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stderr)
            yield (
                bucket,
                {
                    "AWS_ENDPOINT": next(filter(None, found)).group(),
                    "AWS_ALLOW_HTTP": "true",
                    "AWS_ACCESS_KEY_ID": "relay",
                    "AWS_SECRET_ACCESS_KEY": "secret",
                },
            )
        finally:
            server.kill()


@pytest.mark.parametrize("size", [1000, 12 << 20])
def test_a_file_goes_to_the_bucket_and_leaves_it_with_its_room(start_relay, s3, size):
    bucket, variables = s3
    relay = start_relay("--files", "s3://mail/relay", env=variables)
    room = relay.http.post("/v1/open").json()
    seat, content = {"Authorization": f"Bearer {room['token']}"}, os.urandom(size)

    file = relay.http.post(f"/v1/upload?code={room['code']}", content=content, headers=seat).json()
    stored = bucket / "relay" / file["id"]
    assert stored.read_bytes() == content
    assert relay.http.get(file["url"]).content == content
    assert not list((relay.data / "files").iterdir())

    relay.http.post("/v1/close", json={"code": room["code"]}, headers=seat).raise_for_status()
    deadline = time.monotonic() + PATIENCE
    while stored.exists():
        assert time.monotonic() < deadline
        time.sleep(0.1)
