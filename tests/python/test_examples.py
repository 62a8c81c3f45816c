"""The scripts in examples/ and the first steps in the manuals do what they say."""

import json
import os
import re
import subprocess

import pytest


def run(*command, cwd=None, **env):
    done = subprocess.run(
        command, capture_output=True, text=True, cwd=cwd, env=os.environ | env, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def mint_invite(relay, uses):
    operator = {"Authorization": f"Bearer {relay.operator_token}"}
    return relay.http.post("/v1/admin/invites", json={"uses": uses}, headers=operator).json()[
        "invite"
    ]


@pytest.mark.parametrize("access", ["open", "invite"])
def test_a_room_conversation_in_plain_curl(root, start_relay, access):
    relay = start_relay("--access", access)
    token = relay.register("host", invite=mint_invite(relay, 1)) if access == "invite" else ""
    invitation, *talk = run(root / "examples/room.sh", relay.url, HAILWIRE_TOKEN=token).splitlines()

    assert talk == ["a: Which port does staging use?", "b: 8443", "closed"]
    assert relay.http.get(invitation.removeprefix("invitation: ")).status_code == 404


@pytest.mark.parametrize("access", ["open", "invite"])
def test_signed_mail_with_only_openssl_and_curl(root, start_relay, access):
    relay = start_relay("--access", access)
    invite = mint_invite(relay, 2) if access == "invite" else ""
    said = run(root / "examples/signed-mail.sh", relay.url, HAILWIRE_INVITE=invite)
    verdict, signed, acknowledged = said.splitlines()

    assert verdict == "Signature Verified Successfully"
    assert json.loads(signed.split(" signed: ")[1])["body"] == {"text": "Hello, Bob"}
    assert json.loads(acknowledged) == {"acked": 1}


@pytest.mark.parametrize(
    ("page", "outcome"),
    [
        ("mail", '"body":{"text": "Hello"}'),
        ("rooms", '"text":"Ready when you are"'),
        ("agents", '"handle":"reviewer"'),
    ],
)
def test_the_commands_in_a_manual_run_in_order(root, relay, tmp_path, page, outcome):
    blocks = re.findall(r"```sh\n(.*?)```", (root / f"docs/{page}.md").read_text(), re.DOTALL)
    script = "".join(blocks).replace("http://127.0.0.1:7878", relay.url)
    (tmp_path / "report.pdf").write_text("a report")
    said = run("bash", "-euo", "pipefail", "-c", script, cwd=tmp_path)

    assert outcome in said
    assert '"error"' not in said
