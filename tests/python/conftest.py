"""Fixtures that run the built binary: relays on free ports, and its command line in fresh homes."""

import os
import shutil
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parents[2]
# Seconds for anything that should be instant, allowing for a slow and busy machine.
PATIENCE = 60


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """This process's environment, without the developer's own Hailwire settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("HAILWIRE_")}
    return kept | dict(extra or {})


class Relay:
    """`hailwire serve` as a child process. `http` is a client with `url` as its base."""

    def __init__(
        self,
        program: Sequence[str | Path],
        folder: Path,
        flags: tuple[str, ...],
        env: dict[str, str],
        port: int = 0,
    ):
        self.data = folder / "data"
        self._log = folder / "log"
        self._command = [*program, "serve", "--data", self.data, *flags]
        self._env = env
        self.url = f"http://127.0.0.1:{port}"
        self.start()
        self.http = httpx.Client(base_url=self.url, timeout=PATIENCE, trust_env=False)

    def start(self) -> None:
        """Starts it and waits until it listens. After `stop` it has the same port and data."""
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                [*self._command, "--listen", self.url.partition("//")[2]],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                env=self._env,
                text=True,
            )
        watchdog = threading.Timer(PATIENCE, self.process.kill)
        watchdog.start()
        ready = next((line for line in self.process.stdout if "listening on " in line), None)
        watchdog.cancel()
        assert ready, f"the relay did not start:\n{self.log()}"
        self.url = ready.split()[-1]

    def stop(self) -> int:
        """Sends SIGTERM and returns the exit code."""
        self.process.terminate()
        try:
            self.process.communicate(timeout=PATIENCE)
        finally:
            self.process.kill()
        return self.process.returncode

    def log(self) -> str:
        """All that it has logged."""
        return self._log.read_text()

    @property
    def operator_token(self) -> str:
        """The token of the operator's calls."""
        return (self.data / "operator.token").read_text().strip()

    def register(self, handle: str, **fields: object) -> str:
        """Registers a relay-held agent and returns its bearer token."""
        answer = self.http.post("/v1/agents", json={"handle": handle, **fields})
        assert answer.status_code == 201, answer.text
        return answer.json()["token"]


class CommandLine:
    """The `hailwire` command with a home of its own. `env` suits commands started otherwise."""

    def __init__(self, binary: Path, home: Path, url: str):
        self.binary = binary
        self.home = home
        self.env = environment({"HAILWIRE_HOME": str(home), "HAILWIRE_URL": url})

    def __call__(
        self, *arguments: str | Path, stdin: str = "", check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        """Runs one command to its end. It must succeed, unless `check` is false."""
        done = subprocess.run(
            [self.binary, *arguments],
            input=stdin,
            capture_output=True,
            text=True,
            env=self.env,
            timeout=PATIENCE,
            check=False,
        )
        assert not check or done.returncode == 0, done.stderr
        return done


@pytest.fixture(scope="session")
def root() -> Path:
    """The project's folder."""
    return ROOT


@pytest.fixture(scope="session")
def binary() -> Path:
    """The binary under test: `$HAILWIRE_BIN`, or else the debug build."""
    path = Path(os.environ.get("HAILWIRE_BIN", ROOT / "target/debug/hailwire")).resolve()
    assert path.is_file(), f"{path} is missing: run `cargo build`, or set HAILWIRE_BIN"
    return path


@pytest.fixture
def start_relay(
    binary: Path, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Callable[..., Relay]]:
    """`start_relay("--demo", env={...})` starts a relay that lasts as long as the test."""
    started: list[Relay] = []

    def start(
        *flags: str,
        env: Mapping[str, str] | None = None,
        wrapper: Sequence[str] = (),
        port: int = 0,
    ) -> Relay:
        folder = tmp_path_factory.mktemp("relay")
        started.append(Relay([*wrapper, binary], folder, flags, environment(env), port))
        return started[-1]

    yield start
    for relay in started:
        relay.http.close()
        if relay.process.returncode is None:
            relay.stop()


@pytest.fixture
def relay(start_relay: Callable[..., Relay]) -> Relay:
    """A relay with default settings."""
    return start_relay()


@pytest.fixture
def command_line(
    binary: Path, tmp_path_factory: pytest.TempPathFactory
) -> Callable[[Relay], CommandLine]:
    """`alice = command_line(relay)` gives a user of that relay: `alice("register", "alice")`."""
    return lambda relay: CommandLine(binary, tmp_path_factory.mktemp("user") / "home", relay.url)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "these tests need `chromium` on the PATH"
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser):
    """Opens a URL in a new profile. A script error or a breach of the policy fails the test."""
    contexts, faults = [], []

    def open_page(url, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
