"""TLS in the binary: from files, and by ACME from a Pebble of the test's own."""

import json
import socket
import ssl
import stat
import subprocess
from contextlib import ExitStack

import httpx
import pytest
from rig import Agent, eventually, free_port, make_certificate, ok, running


def trusting(root):
    return ssl.create_default_context(cafile=root)


def certificate(port, name, context):
    """The certificate that is served for `name`, if it verifies."""
    try:
        with (
            socket.create_connection(("127.0.0.1", port)) as plain,
            context.wrap_socket(plain, server_hostname=name) as secure,
        ):
            return secure.getpeercert(binary_form=True)
    except OSError:
        return None


def test_signed_mail_links_and_the_command_line_work_over_https(
    start_relay, command_line, tmp_path
):
    root, chain, key = make_certificate(tmp_path)
    relay = start_relay("--tls-cert", chain, "--tls-key", key)
    assert relay.url.startswith("https://127.0.0.1:")
    url = relay.url.replace("127.0.0.1", "localhost")

    alice = Agent(url, "alice", verify=trusting(root))
    sent = ok(alice.mail("alice", "hello"))
    assert f"{url}/v1/messages" in ok(alice.get(f"/v1/messages/{sent['id']}"))["canonical_string"]
    assert ok(alice.post("/v1/open"))["join_url"].startswith(f"{url}/j/")

    user = command_line(relay)
    user.env |= {"SSL_CERT_FILE": str(root), "HAILWIRE_URL": url}
    user("doctor")
    del user.env["HAILWIRE_URL"]
    user("admin", "invite", "--data", relay.data)

    plain = httpx.get(f"{relay.url.replace('https', 'http')}/healthz", trust_env=False)
    assert "https://" in plain.json()["message"]


def test_a_renewed_certificate_is_served_and_a_half_written_one_is_not(start_relay, tmp_path):
    old_root, chain, key = make_certificate(tmp_path / "old")
    new_root, new_chain, new_key = make_certificate(tmp_path / "new")
    relay = start_relay("--tls-cert", chain, "--tls-key", key)
    port = httpx.URL(relay.url).port

    new_chain.replace(chain)
    eventually("the mismatch was noticed", lambda: "keeping the old" in relay.log())
    assert certificate(port, "localhost", trusting(old_root))
    new_key.replace(key)
    eventually("it was renewed", lambda: certificate(port, "localhost", trusting(new_root)))


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--tls-cert chain.pem", "--tls-key"),
        ("--tls-cert absent.pem --tls-key key.pem", "absent.pem"),
        ("--tls-cert key.pem --tls-key chain.pem", "no PEM certificate"),
        ("--tls-cert chain.pem --tls-key root-key.pem", "is not the key"),
        ("--acme --acme-directory https://127.0.0.1:1", "--public-url"),
    ],
)
def test_bad_tls_options_stop_the_start(binary, tmp_path, flags, named):
    make_certificate(tmp_path)
    command = [binary, "serve", "--data", "data", "--listen", "127.0.0.1:0", *flags.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert named in done.stderr


def test_a_certificate_is_got_by_acme_and_kept_for_the_next_start(start_relay, tmp_path):
    root, chain, key = make_certificate(tmp_path)
    port, dns, dns_control, directory, control = (free_port() for _ in range(5))
    names = ["pebble-challtestsrv", "-dns01", f"127.0.0.1:{dns}", "-defaultIPv6="]
    names += ["-management", f"127.0.0.1:{dns_control}", "-http01=", "-https01=", "-tlsalpn01="]
    settings = {
        "listenAddress": f"127.0.0.1:{directory}",
        "managementListenAddress": f"127.0.0.1:{control}",
        "certificate": str(chain),
        "privateKey": str(key),
        "tlsPort": port,
    }
    (tmp_path / "pebble.json").write_text(json.dumps({"pebble": settings}))
    pebble = ["pebble", "-config", tmp_path / "pebble.json", "-dnsserver", f"127.0.0.1:{dns}"]
    steady = {"PEBBLE_VA_NOSLEEP": "1", "PEBBLE_WFE_NONCEREJECT": "0"}

    with ExitStack() as issuer:
        issuer.enter_context(running(names, dns_control))
        issuer.enter_context(running(pebble, directory, steady))
        relay = start_relay(
            *("--acme", "--acme-directory", f"https://localhost:{directory}/dir"),
            *("--acme-contact", "operator@relay.test", "--public-url", "https://relay.test"),
            env={"SSL_CERT_FILE": str(root)},
            port=port,
        )
        roots = f"https://localhost:{control}/roots/0"
        issued_by = httpx.get(roots, verify=trusting(root), trust_env=False).text
        context = ssl.create_default_context(cadata=issued_by)
        first = eventually("it was issued", lambda: certificate(port, "relay.test", context))
        eventually("it was saved", lambda: any((relay.data / "acme").glob("cached_cert*")))

    relay.stop()
    relay.start()
    assert eventually("it was served", lambda: certificate(port, "relay.test", context)) == first
    assert stat.S_IMODE((relay.data / "acme").stat().st_mode) == 0o700
