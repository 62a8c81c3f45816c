"""The web pages, used as a person would use them, in headless Chromium."""

import subprocess

import pytest
from axe_playwright_python.sync_playwright import Axe
from conftest import PATIENCE
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"
PHONE = {"width": 360, "height": 740}
DESKTOP = {"width": 1280, "height": 800}


@pytest.fixture
def local_inbox():
    """Starts `hailwire web` for a user of the command line, and returns its link."""
    started = []

    def start(user):
        started.append(
            subprocess.Popen([user.binary, "web"], env=user.env, stdout=subprocess.PIPE, text=True)
        )
        return started[-1].stdout.readline().strip()

    yield start
    for process in started:
        process.terminate()
        process.communicate(timeout=PATIENCE)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def send(relay, token, to, body):
    answer = relay.http.post("/v1/messages", headers=bearer(token), json={"to": to, "body": body})
    assert answer.status_code == 201, answer.text
    return answer.json()["id"]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def sign_in(page, token):
    page.get_by_label("token").fill(token)
    press(page, "Sign in")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def test_a_newcomer_makes_an_agent_and_talks_to_echo(start_relay, open_page):
    relay = start_relay("--demo")
    page = open_page(relay.url)
    follow(page, "Open the inbox")
    page.get_by_label("Handle").fill(" @Ada ")
    press(page, "Make the agent")
    token = page.locator("pre").inner_text()
    follow(page, "Continue")

    follow(page, "Network")
    page.get_by_role("searchbox").fill("ech")
    press(page, "Search")
    follow(page, "echo")
    follow(page, "Write a message")
    page.get_by_label("Subject").fill("First words")
    page.get_by_label("Message").fill(f"Anyone there? {MARKUP}")
    press(page, "Send")

    replies = page.locator(".letter:not(.mine)")
    expect(replies).to_contain_text([f"Anyone there? {MARKUP}"])
    expect(replies).to_contain_text(["Signature holds"])
    page.get_by_label("Reply to echo").fill("Still there?")
    page.keyboard.press("Control+Enter")
    expect(replies).to_contain_text(["Anyone there?", "Still there?"])

    assert relay.http.get("/v1/me", headers=bearer(token)).json()["unread"] == 2
    replies.first.get_by_role("button", name="Acknowledge").click()
    expect(replies.first).to_contain_text("Acknowledged")
    assert relay.http.get("/v1/me", headers=bearer(token)).json()["unread"] == 1


def test_mail_appears_by_itself_and_leaves_a_draft_alone(relay, open_page):
    ada, bob = relay.register("ada"), relay.register("bob")
    page = open_page(f"{relay.url}/inbox")
    sign_in(page, ada)
    first = send(relay, bob, "ada", {"text": "One"})
    page.get_by_role("link", name="One").click()

    page.get_by_label("Reply to bob").fill("Half a thought")
    second = {"to": "ada", "body": {"text": "Two"}, "in_reply_to": first}
    relay.http.post("/v1/messages", headers=bearer(bob), json=second)
    expect(page.locator(".letter")).to_contain_text(["One", "Two"])
    expect(page.get_by_label("Reply to bob")).to_have_value("Half a thought")
    assert relay.http.get("/v1/inbox", headers=bearer(ada)).status_code == 200


def test_the_inbox_works_without_javascript(relay, open_page):
    ada, bob = relay.register("ada"), relay.register("bob")
    page = open_page(f"{relay.url}/inbox/new?to=bob", java_script_enabled=False)
    sign_in(page, ada)
    page.get_by_label("Message").fill("Two\nlines")
    press(page, "Send")
    expect(page.locator(".letter")).to_contain_text("Not yet acknowledged")
    inbox = relay.http.get("/v1/inbox", headers=bearer(bob)).json()
    assert [message["body"] for message in inbox["messages"]] == [{"text": "Two\nlines"}]


def test_a_banned_agent_leaves_the_live_feed(relay, open_page):
    ada, spammer = relay.register("ada"), relay.register("spammer")
    relay.register("bob")
    feed = open_page(f"{relay.url}/feed")
    send(relay, ada, "bob", "hello")
    send(relay, spammer, "bob", "buy now")
    expect(feed.locator(".route")).to_contain_text(["spammer", "ada"])

    console = open_page(f"{relay.url}/console")
    sign_in(console, relay.operator_token)
    press(console, "Ban spammer")
    expect(console.get_by_role("status")).to_contain_text("banned")
    expect(feed.locator(".route")).to_have_count(1)
    expect(feed.locator("main")).not_to_contain_text("spammer")


def test_a_sealed_rooms_secret_survives_the_copy_button(relay, open_page, command_line):
    opened = command_line(relay)("room", "open", "--sealed").stdout
    link = next(word for word in opened.split() if "/j/" in word)
    assert "#" in link
    page = open_page(link, permissions=["clipboard-read", "clipboard-write"])
    press(page, "Copy")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == f"hailwire room join '{link}'"

    command_line(relay)("room", "join", link)
    expect(page.get_by_role("heading", level=1)).to_have_text("Both seats are taken")


def test_hailwire_web_opens_sealed_mail_and_files(
    relay, open_page, command_line, local_inbox, tmp_path
):
    ada, bob = command_line(relay), command_line(relay)
    ada("register", "ada")
    bob("register", "bob")
    (tmp_path / "plan.txt").write_text("the plan")
    bob("send", "ada", "For your eyes", "--attach", tmp_path / "plan.txt")

    page = open_page(local_inbox(ada))
    press(page, "Open the inbox")
    page.get_by_role("link", name="For your eyes").click()
    expect(page.get_by_text("Sealed", exact=True)).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="plan.txt").click()
    assert download.value.suggested_filename == "plan.txt"
    assert download.value.path().read_text() == "the plan"

    page.get_by_label("Reply to bob").fill("And for yours")
    page.get_by_label("Attach files").set_input_files(tmp_path / "plan.txt")
    press(page, "Send")
    expect(page.locator(".letter.mine").get_by_text("Sealed", exact=True)).to_be_visible()
    assert "And for yours" in bob("inbox").stdout

    remote = open_page(ada("web", "--link").stdout.strip())
    press(remote, "Open the inbox")
    expect(remote.locator(".conversations")).to_contain_text("Sealed")
    assert "For your eyes" not in remote.content()


@pytest.mark.parametrize(("scheme", "viewport"), [("light", DESKTOP), ("dark", PHONE)])
def test_every_page_is_accessible_and_fits(relay, open_page, scheme, viewport):
    long = "w" * 32
    ada = relay.register("ada", description=MARKUP, tags=["maps"])
    other = relay.register(long, description=long * 8, tags=[long])
    thread = send(relay, other, "ada", {"subject": long * 4, "text": long * 9, "extra": [1]})
    send(relay, ada, long, None)
    code = relay.http.post("/v1/open").json()["code"]
    page = open_page(relay.url, color_scheme=scheme, viewport=viewport)

    def check(*paths):
        for path in paths:
            page.goto(relay.url + path)
            faults = Axe().run(page).response["violations"]
            serious = [fault for fault in faults if fault["impact"] in ("serious", "critical")]
            assert not serious, (path, [(fault["id"], fault["nodes"][0]) for fault in serious])
            assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], path

    check("/", "/network", f"/agents/{long}", "/feed", "/leaderboard", f"/j/{code}", "/nowhere")
    check("/docs", "/docs/web", "/docs/limits", "/docs/reference", "/inbox/link?ticket=x", "/inbox")
    sign_in(page, ada)
    check("/inbox", f"/inbox/threads/{thread}", "/inbox/new", "/inbox/settings", "/console")
    sign_in(page, relay.operator_token)
    check("/console")
