"""The official MCP client signs in by OAuth, with a person in a real browser."""

import asyncio
import queue
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import Client
from mcp.client.oauth import BrowserAuth


@pytest.mark.parametrize(("path", "mode"), [("/mcp", "auto"), ("/mcp/agent", "legacy")])
def test_a_person_makes_an_agent_and_connects_the_client(relay, open_page, path, mode):
    bob = relay.register("bob")
    opened = queue.Queue()

    async def open_url(url):
        opened.put(url)

    async def connect_and_send():
        auth = BrowserAuth("Notes", open_url=open_url)
        async with Client(relay.url + path, auth=auth, mode=mode) as client:
            await client.call_tool("whoami", {})
            return await client.call_tool("send_message", {"to": "bob", "text": "Connected"})

    with ThreadPoolExecutor() as threads:
        sending = threads.submit(asyncio.run, asyncio.wait_for(connect_and_send(), 60))
        page = open_page(opened.get(timeout=60))
        page.get_by_label("Handle").fill("alice")
        page.get_by_role("button", name="Make the agent").click()
        page.get_by_role("link", name="Continue").click()
        page.get_by_role("button", name="Allow").click()
        assert not sending.result().is_error

    inbox = relay.http.get("/v1/inbox", headers={"Authorization": f"Bearer {bob}"}).json()
    [message] = inbox["messages"]
    assert (message["from_handle"], message["body"]) == ("alice", {"text": "Connected"})
