"""Each way of installing Hailwire gives a command that works away from the checkout.

`.ci/run packages` builds the crates and the wheel first. Builds share the checkout's `target`
folder and are unoptimised, to save time.
"""

import json
import os
import subprocess
import sys
import tarfile

import pytest

pytestmark = pytest.mark.timeout(1800)

LIBRARIES = ["protocol", "store", "relay", "client", "frontends", "test-postgres"]


def run(*command, cwd):
    subprocess.run(command, cwd=cwd, check=True)


def cargo_install(root, folder, *source):
    options = ["--quiet", "--locked", "--debug", "--target-dir", root / "target", "--root", folder]
    run("cargo", "install", *options, *source, cwd=folder)


def from_crates(root, folder):
    """The packaged crates, which stand in for each other's published versions."""
    for crate in (root / "target/package").glob("*.crate"):
        with tarfile.open(crate) as archive:
            archive.extractall(folder, filter="data")
    (command,) = folder.glob("hailwire-[0-9]*")
    version = command.name.removeprefix("hailwire-")
    patches = [f'hailwire-{name}.path = "../hailwire-{name}-{version}"' for name in LIBRARIES]
    with (command / "Cargo.toml").open("a") as manifest:
        print("[patch.crates-io]", *patches, sep="\n", file=manifest)
    run("cargo", "update", "--quiet", "--workspace", cwd=command)
    cargo_install(root, folder, "--path", command)


def from_git(root, folder):
    cargo_install(root, folder, "--git", root.as_uri(), "hailwire")


def from_wheel(root, folder):
    run(sys.executable, "-m", "venv", folder, cwd=folder)
    run(folder / "bin/pip", "install", "--quiet", os.environ["HAILWIRE_WHEEL"], cwd=folder)


@pytest.fixture(scope="module", params=[from_wheel, from_crates, from_git])
def binary(request, root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    request.param(root, folder)
    return folder / "bin/hailwire"


def test_it_serves_its_pages_and_docs_and_carries_a_message(start_relay, command_line, root):
    relay = start_relay("--demo")
    manual = [f"/docs/{page.stem}" for page in (root / "docs").glob("*.md")]
    for path in ["/", "/network", "/assets/style.css", "/llms.txt", "/SKILL.md", *manual]:
        assert relay.http.get(path).status_code == 200, path

    alice = command_line(relay)
    alice("register", "alice")
    assert "Hello there" in alice("ask", "echo", "Hello there").stdout
    assert alice("send", "nobody", "Hello", check=False).returncode == 5
    assert relay.stop() == 0


def test_a_host_is_told_to_run_the_installed_command(relay, command_line, binary, tmp_path):
    user = command_line(relay)
    user.env["HOME"] = str(tmp_path)
    files = json.loads(user("setup", "cursor", "--print", "--json").stdout)["files"]
    assert any(json.dumps(str(binary)) in file["text"] for file in files)
