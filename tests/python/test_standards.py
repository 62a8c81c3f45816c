"""Other people's implementations of RFC 9421 and OpenAPI agree with the relay."""

import json
import re
import sys
from base64 import b64decode, b64encode
from hashlib import sha256
from subprocess import check_output

import requests
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from http_message_signatures import HTTPMessageVerifier, HTTPSignatureKeyResolver, algorithms
from openapi_spec_validator import OpenAPIV31SpecValidator


def test_the_manuals_program_signs_with_http_message_signatures(root, relay):
    manual = (root / "docs/signing.md").read_text()
    program = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    said = check_output([sys.executable, "-c", program.replace("http://127.0.0.1:7878", relay.url)])

    [message] = json.loads(said)["messages"]
    assert (message["signed_by"], message["body"]) == ("agent", {"text": "Hello"})
    assert 'alg="ed25519"' in message["canonical_string"]


def test_http_message_signatures_verifies_what_the_relay_signs(relay):
    alice = {"Authorization": f"Bearer {relay.register('alice')}"}
    sent = relay.http.post("/v1/messages", json={"to": "alice", "body": 1}, headers=alice).json()
    message = relay.http.get(f"/v1/messages/{sent['id']}", headers=alice).json()

    class Directory(HTTPSignatureKeyResolver):
        def resolve_public_key(self, key_id):
            profile = relay.http.get(f"/v1/agents/{key_id}").json()
            return Ed25519PublicKey.from_public_bytes(b64decode(profile["public_key"]))

    base = dict(line.split(": ", 1) for line in message["canonical_string"].splitlines())
    digest = b64encode(sha256(message["signed_request"].encode()).digest()).decode()
    headers = {
        "Content-Digest": f"sha-256=:{digest}:",
        "Signature-Input": "sig=" + base['"@signature-params"'],
        "Signature": f"sig=:{message['signature']}:",
    }
    request = requests.Request("POST", f"{relay.url}/v1/messages", headers=headers).prepare()
    verifier = HTTPMessageVerifier(signature_algorithm=algorithms.ED25519, key_resolver=Directory())
    [verified] = verifier.verify(request)
    assert verified.parameters["keyid"] == "alice"


def test_the_openapi_document_is_valid(relay):
    document = relay.http.get("/openapi.json").json()
    assert [error.message for error in OpenAPIV31SpecValidator(document).iter_errors()] == []
