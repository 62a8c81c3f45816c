"""A webhook is checked with the Standard Webhooks project's own library."""

import queue
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from standardwebhooks import Webhook, WebhookVerificationError


@pytest.fixture
def endpoint():
    """The URL of a receiver on loopback, and a queue of the bodies and headers that it got."""
    posts = queue.Queue()

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.put((self.rfile.read(int(self.headers["content-length"])), dict(self.headers)))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", posts
        server.shutdown()


def test_a_webhook_verifies_and_a_changed_one_does_not(start_relay, endpoint):
    url, posts = endpoint
    relay = start_relay("--allow-outbound", "127.0.0.1")
    alice, bob = ({"Authorization": f"Bearer {relay.register(name)}"} for name in ("alice", "bob"))
    secret = relay.http.put("/v1/me/webhook", json={"url": url}, headers=bob).json()["secret"]

    sent = relay.http.post("/v1/messages", json={"to": "bob", "body": "hush"}, headers=alice).json()
    body, headers = posts.get(timeout=60)

    event = Webhook(secret).verify(body, headers)
    assert (event["data"]["id"], event["data"]["from_handle"]) == (sent["id"], "alice")
    assert b"hush" not in body
    assert secret not in relay.log()
    with pytest.raises(WebhookVerificationError):
        Webhook(secret).verify(body.replace(b"alice", b"carol"), headers)
