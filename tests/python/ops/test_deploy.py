"""The files in deploy/. Only the names, ports and paths in them are changed for a test."""

import contextlib
import json
import os
import pwd
import re
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from conftest import PATIENCE, ROOT
from rig import (
    LARGEST_TEXT,
    MIB,
    Agent,
    Seat,
    eventually,
    free_port,
    make_certificate,
    ok,
    running,
)


def localized(name, folder, changes):
    text = (ROOT / "deploy" / name).read_text()
    for old, new in changes.items():
        assert old in text, f"{name} no longer has {old}"
        text = text.replace(old, str(new))
    (folder / name).write_text(text)
    return folder / name


@contextlib.contextmanager
def nginx(folder, port, relay, faults=()):
    """Runs the proxy, and gives the root of its certificate."""
    root, chain, key = make_certificate(folder)
    changes = {
        "/etc/letsencrypt/live/relay.example.com/fullchain.pem": chain,
        "/etc/letsencrypt/live/relay.example.com/privkey.pem": key,
        "relay.example.com": "localhost",
        "listen 80": f"listen 127.0.0.1:{free_port()}",
        "listen 443": f"listen 127.0.0.1:{port}",
        "127.0.0.1:7878": relay.url.removeprefix("http://"),
        "www-data": pwd.getpwuid(os.getuid()).pw_name,
        "/run/": f"{folder}/",
        "/var/log/nginx/": f"{folder}/",
    }
    config = localized("nginx.conf", folder, changes | dict(faults))
    with running(["/usr/sbin/nginx", "-e", "stderr", "-c", config, "-g", "daemon off;"], port):
        yield root


@contextlib.contextmanager
def caddy(folder, port, relay):
    """Runs the proxy with its internal issuer, and gives the root of its certificate."""
    private = "admin off\nlocal_certs\nskip_install_trust\nauto_https disable_redirects"
    changes = {
        "\n{\n": f"\n{{\n{private}\ndefault_bind 127.0.0.1\n",
        "log {": f"log {{\noutput file {folder}/caddy.log",
        "relay.example.com {": f"localhost:{port} {{",
        "127.0.0.1:7878": relay.url.removeprefix("http://"),
    }
    command = ["caddy", "run", "--config", localized("Caddyfile", folder, changes)]
    with running(command, port, {"XDG_DATA_HOME": str(folder), "XDG_CONFIG_HOME": str(folder)}):
        yield folder / "caddy/pki/authorities/local/root.crt"


def is_served(http):
    with contextlib.suppress(httpx.TransportError):
        return http.get("/healthz").is_success
    return False


def diagnose(user, url, root):
    """The checks that `hailwire doctor` fails, with its advice."""
    user.env |= {"SSL_CERT_FILE": str(root), "HAILWIRE_URL": url}
    done = user("doctor", "--json", check=False)
    checks = json.loads(done.stdout)["checks"]
    failed = {check["name"]: check["advice"] for check in checks if check["verdict"] == "fail"}
    assert done.returncode == (1 if failed else 0)
    return failed


@pytest.mark.parametrize("proxy", [nginx, caddy], ids=["nginx", "caddy"])
def test_everything_works_through_the_proxy(start_relay, command_line, tmp_path, proxy):
    port = free_port()
    url = f"https://localhost:{port}"
    config = ROOT / "deploy/relay.toml"
    relay = start_relay("--config", config, "--public-url", url, "--access", "open")
    with proxy(tmp_path, port, relay) as root, ThreadPoolExecutor(1) as thread:
        trust = ssl.create_default_context(cafile=root)
        http = httpx.Client(base_url=url, verify=trust, timeout=PATIENCE, trust_env=False)
        eventually("the proxy answered", lambda: is_served(http))
        began, longest_wait = time.monotonic(), thread.submit(Seat(http).get, "recv")

        alice = Agent(url, "alice", verify=trust)
        ok(alice.get("/v1/agents/%61lice"))
        ok(alice.get("/v1/me/contacts?"))
        with alice.stream("GET", "/v1/inbox/stream") as stream:
            sent = ok(alice.mail("alice", "hello"))
            assert f"id: {sent['id']}" in stream.iter_lines()

        content = os.urandom(MIB) * 100
        assert alice.get(ok(alice.post("/v1/files", content=content))["url"]).content == content

        sender = Seat(http)
        ok(sender.post("send", text=LARGEST_TEXT))
        assert ok(Seat(http, sender.code).get("recv"))["messages"][0]["text"] == LARGEST_TEXT
        assert sender.post("send", text="x" * (2 * MIB + 1)).json()["error"] == "too_large"

        assert diagnose(command_line(relay), url, root) == {}
        assert ok(longest_wait.result()) == {"messages": []}
        assert time.monotonic() - began >= 25

        relay.stop()
        assert sender.get("status").status_code == 502
    logs = "".join(log.read_text() for log in tmp_path.glob("*.log"))
    assert "502" in logs
    assert sender.code not in logs


def test_the_doctor_names_each_fault_of_a_careless_proxy(start_relay, command_line, tmp_path):
    port = free_port()
    relay = start_relay("--access", "open")
    faults = {
        "client_max_body_size 0;": "",
        "proxy_buffering off;": "proxy_ignore_headers X-Accel-Buffering; proxy_bind 127.0.0.2;",
    }
    with nginx(tmp_path, port, relay, faults) as root:
        failed = diagnose(command_line(relay), f"https://localhost:{port}", root)
    assert set(failed) == {"public URL", "streams", "client address", "body size", "file size"}
    assert f"--public-url https://localhost:{port}" in failed["public URL"]
    assert "--trusted-proxy 127.0.0.2" in failed["client address"]
    assert "proxy_buffering" in failed["streams"]
    assert "client_max_body_size" in failed["body size"]


def test_systemd_accepts_the_unit(binary, tmp_path):
    unit = localized("hailwire.service", tmp_path, {"/usr/local/bin/hailwire": binary})
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert unit.name not in done.stderr


def test_the_image_is_built_with_the_rust_that_the_project_needs():
    needed = re.search(r'rust-version = "(.*)"', (ROOT / "Cargo.toml").read_text())[1]
    assert f"FROM rust:{needed}-" in (ROOT / "deploy/Dockerfile").read_text()
