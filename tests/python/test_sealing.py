"""A second implementation of docs/sealing.md, with only `cryptography`, against the binary."""

import hashlib
import hmac
import json
import os
from base64 import b64decode, b64encode

import pytest
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)
CHUNK = 1_048_576
TAG = 16
ROOM_PREFIX = "hailwire-sealed-v1:"


def derive(key, text):
    return hmac.digest(key, text.encode(), "sha256")


def info(sender, recipient):
    return f"hailwire-sealed-v1\n{sender}\n{recipient}".encode()


def private_key(user):
    seed = b64decode(user("key", "export").stdout.strip().split(":")[1])
    return X25519PrivateKey.from_private_bytes(derive(seed, "hailwire-decryption-key-v1"))


def content_key(envelope, key, sender, recipient):
    assert envelope["hailwire_sealed"] == 1
    public = b64encode(key.public_key().public_bytes_raw()).decode()
    (reader,) = (entry for entry in envelope["readers"] if entry["encryption_key"] == public)
    unwrapped = SUITE.decrypt(b64decode(reader["wrapped_key"]), key, info=info(sender, recipient))
    assert derive(unwrapped, "hailwire-key-commitment-v1").hex() == envelope["commitment"]
    return unwrapped


def open_letter(key, ciphertext):
    return json.loads(AESGCM(key).decrypt(bytes(12), ciphertext, None))


def open_file(seal, uploaded):
    cipher, tags = AESGCM(b64decode(seal["key"])), b64decode(seal["tags"])
    chunks = [uploaded[start : start + CHUNK] for start in range(0, len(uploaded), CHUNK)]
    assert len(tags) == TAG * len(chunks)
    return b"".join(
        cipher.decrypt(index.to_bytes(12, "big"), chunk + tags[index * TAG :][:TAG], None)
        for index, chunk in enumerate(chunks)
    )


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture
def alice(relay, command_line):
    user = command_line(relay)
    user("register", "alice")
    return user


@pytest.fixture
def bob(relay, command_line):
    user = command_line(relay)
    user("register", "bob")
    return user


@pytest.fixture
def fetch(relay, bob):
    """GETs a path of the API as Bob, past his client."""
    token = json.loads(bob("token", "new", "--json").stdout)["token"]
    return lambda path: relay.http.get(path, headers=bearer(token)).raise_for_status()


def test_both_parties_open_a_message_and_only_on_its_route(alice, bob, fetch):
    alice("send", "bob", "the eagle lands at dawn")
    (message,) = fetch("/v1/inbox").json()["messages"]
    envelope = message["body"]

    for reader in (alice, bob):
        key = content_key(envelope, private_key(reader), "alice", "bob")
        letter = open_letter(key, b64decode(envelope["ciphertext"]))
        assert letter == {"body": {"text": "the eagle lands at dawn"}}
    with pytest.raises(InvalidTag):
        content_key(envelope, private_key(bob), "mallory", "bob")


def test_a_large_letter_and_a_file_open(relay, alice, bob, fetch, tmp_path):
    text, content = "confidential " * 4999 + "end", b"secret figures " * 100_000
    (tmp_path / "merger.txt").write_bytes(content)
    alice("send", "bob", "--attach", tmp_path / "merger.txt", stdin=text)
    (message,) = fetch("/v1/inbox").json()["messages"]
    uploaded, ciphertext = (fetch(f"/v1/files/{file['id']}").content for file in message["files"])

    key = content_key(message["body"], private_key(bob), "alice", "bob")
    letter = open_letter(key, ciphertext)
    assert (letter["body"]["text"], letter["files"][0]["name"]) == (text, "merger.txt")
    assert hashlib.sha256(uploaded).hexdigest() == message["files"][0]["sha256"]
    assert open_file(letter["files"][0]["seal"], uploaded) == content

    kept = [path.read_bytes() for path in relay.data.rglob("*") if path.is_file()]
    for secret in (b"confidential", b"secret figures", b"merger"):
        assert not any(secret in data for data in [*kept, relay.log().encode()])


def test_the_client_opens_what_another_implementation_seals(relay, bob):
    profile = relay.http.get("/v1/agents/bob").json()
    Ed25519PublicKey.from_public_bytes(b64decode(profile["public_key"])).verify(
        b64decode(profile["encryption_key_signature"]),
        f"hailwire-encryption-key-v1\nbob\n{profile['encryption_key']}".encode(),
    )
    key = os.urandom(32)
    reader = X25519PublicKey.from_public_bytes(b64decode(profile["encryption_key"]))
    wrapped = SUITE.encrypt(key, reader, info=info("carol", "bob"))
    letter = json.dumps({"body": {"text": "from Python"}}).encode()
    envelope = {
        "hailwire_sealed": 1,
        "readers": [
            {
                "encryption_key": profile["encryption_key"],
                "wrapped_key": b64encode(wrapped).decode(),
            }
        ],
        "commitment": derive(key, "hailwire-key-commitment-v1").hex(),
        "ciphertext": b64encode(AESGCM(key).encrypt(bytes(12), letter, None)).decode(),
    }
    carol = bearer(relay.register("carol"))
    relay.http.post("/v1/messages", json={"to": "bob", "body": envelope}, headers=carol)

    (mail,) = json.loads(bob("inbox", "--json").stdout)["messages"]
    assert (mail["body"], mail["sealed"], mail["verified"]) == ({"text": "from Python"}, True, True)


def test_a_sealed_room_opens_with_the_secret_in_its_link(relay, alice):
    room = json.loads(alice("room", "open", "--sealed", "--json").stdout)
    code, secret = room["code"], bytes.fromhex(room["join_url"].split("#")[1])
    alice("room", "send", code, "hush")
    seat = bearer(relay.http.post("/v1/join", json={"code": code}).json()["token"])
    (payload,) = relay.http.get("/v1/recv", params={"code": code}, headers=seat).json()["messages"]

    sealed = b64decode(payload["text"].removeprefix(ROOM_PREFIX))
    cipher = AESGCM(derive(secret, f"hailwire-room-v1\n{code}\na"))
    assert cipher.decrypt(sealed[:12], sealed[12:], None) == b"hush"
