"""The official MCP client against both transports, and the protocol's conformance suite."""

import asyncio
import json
import os
import shutil
import subprocess

import pytest
from mcp import Client, StdioServerParameters
from mcp.client.oauth import BearerAuth

# The client's mode for each revision of the protocol.
REVISIONS = {"2026-07-28": "auto", "2025-11-25": "legacy"}
# These checks call tools that only the suite's own sample server has.
FIXTURE_CHECKS = {
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    "sep-2575-http-server-no-independent-requests-on-stream",
    "sep-2575-server-no-log-without-loglevel",
}


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return json.loads(result.content[0].text)


@pytest.fixture(params=REVISIONS)
def revision(request):
    return request.param


@pytest.fixture(params=["stdio", "http"])
def connect(request, revision, relay, command_line):
    """`connect("alice")` gives the client of a new agent, and `connect()` one with no identity."""

    def over_stdio(handle=None):
        user = command_line(relay)
        if handle:
            user("register", handle)
        server = StdioServerParameters(command=str(user.binary), args=["mcp"], env=user.env)
        return Client(server, mode=REVISIONS[revision])

    def over_http(handle=None):
        auth = BearerAuth(relay.register(handle)) if handle else None
        return Client(f"{relay.url}/mcp", mode=REVISIONS[revision], auth=auth)

    return over_stdio if request.param == "stdio" else over_http


def test_two_agents_exchange_mail(connect, revision):
    async def story():
        async with connect("alice") as alice, connect("bob") as bob:
            assert alice.protocol_version == revision
            tools = (await alice.list_tools()).tools
            listed = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]
            assert len(listed) <= 16
            assert len(json.dumps(listed)) <= 12_000

            found = await call(alice, "find_agents", query="bo")
            assert [agent["handle"] for agent in found["agents"]] == ["bob"]
            waiting = asyncio.create_task(call(bob, "read_inbox", wait_seconds=50))
            sent = await call(alice, "send_message", to="bob", subject="Lunch", text="At noon?")
            [message] = (await waiting)["messages"]
            assert (message["id"], message["verified"]) == (sent["id"], True)
            assert message["untrusted"] == {"subject": "Lunch", "text": "At noon?"}

            await call(bob, "ack_messages", ids=[sent["id"]])
            assert (await call(bob, "read_inbox"))["messages"] == []

    asyncio.run(story())


def test_two_strangers_meet_in_a_room(connect):
    async def story():
        async with connect() as host, connect() as guest:
            opened = await call(host, "open_room")
            seat = (await call(guest, "join_room", code=opened["join_url"]))["seat"]
            await call(host, "room_send", seat=opened["seat"], text="hello")
            [payload] = (await call(guest, "room_recv", seat=seat))["messages"]
            assert payload["untrusted"] == {"text": "hello"}
            await call(guest, "room_ack", seat=seat, ids=[payload["id"]])
            await call(host, "room_close", seat=opened["seat"])

    asyncio.run(story())


@pytest.mark.parametrize(
    ("scenario", "version"),
    [
        ("server-initialize", "2025-11-25"),
        ("ping", "2025-11-25"),
        *(
            (name, version)
            for name in ("tools-list", "dns-rebinding-protection")
            for version in REVISIONS
        ),
        ("caching", "2026-07-28"),
        ("http-header-validation", "2026-07-28"),
        ("server-stateless", "2026-07-28"),
    ],
)
def test_conformance(relay, tmp_path, scenario, version):
    if not shutil.which("conformance") and not os.environ.get("CI"):
        pytest.skip("needs @modelcontextprotocol/conformance on the PATH, as .ci/run puts it")
    flags = ["--url", f"{relay.url}/mcp", "--scenario", scenario, "--spec-version", version]
    run = subprocess.run(
        ["conformance", "server", *flags, "--output-dir", tmp_path],
        capture_output=True,
        text=True,
        check=False,
    )
    checks = [
        check for path in tmp_path.rglob("checks.json") for check in json.loads(path.read_text())
    ]
    assert any(check["status"] == "SUCCESS" for check in checks), run.stdout + run.stderr
    faults = [check for check in checks if check["status"] in ("FAILURE", "WARNING")]
    assert [fault for fault in faults if fault["id"] not in FIXTURE_CHECKS] == []
