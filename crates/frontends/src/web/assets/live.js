// Keeps pages fresh and adds conveniences. Every page works without this script.

/** The pause between looks at a page that has no way to wait for news. */
const REFRESH_MS = 3000;
/** The pause after the relay could not be reached or said no. */
const RETRY_MS = 10000;
/** The least pause between looks, so that a flood of mail cannot make this a tight loop. */
const BREATH_MS = 500;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

function describe(time) {
  const minutes = Math.floor((Date.now() - time) / 60000);
  if (minutes >= -1 && minutes < 1) return "just now";
  if (minutes >= 1 && minutes < 60) return `${minutes} min ago`;
  const today = new Date();
  const date = { day: "numeric", month: "short" };
  const clock = { hour: "numeric", minute: "2-digit" };
  if (time.getFullYear() !== today.getFullYear()) return time.toLocaleString([], { ...date, year: "numeric" });
  return time.toLocaleString([], time.toDateString() === today.toDateString() ? clock : { ...date, ...clock });
}

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

const deadlines = new WeakMap();

function tick() {
  for (const time of all("time[datetime]")) setText(time, describe(new Date(time.dateTime)));
  for (const clock of all("[data-seconds-left]")) {
    if (!deadlines.has(clock)) deadlines.set(clock, Date.now() + clock.dataset.secondsLeft * 1000);
    const left = Math.max(0, Math.round((deadlines.get(clock) - Date.now()) / 1000));
    setText(clock, `${Math.floor(left / 60)} min ${left % 60} s`);
  }
}

function enhance() {
  for (const button of all("[data-copy]")) button.hidden = false;
  // A sealed room's secret is in the fragment, which the server never sees.
  for (const fragment of all("[data-fragment]")) setText(fragment, location.hash.match(/^#[\w=-]+$/)?.[0] ?? "");
  const sealed = all("[data-fragment]").some((fragment) => fragment.textContent);
  for (const part of all("[data-sealed]")) part.hidden = part.dataset.sealed !== String(sealed);
  tick();
}

async function copy(button) {
  const text = button.parentElement.querySelector("pre");
  try {
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
  } catch {
    // Pages on plain HTTP have no clipboard.
    getSelection().selectAllChildren(text);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  await sleep(2000);
  button.textContent = "Copy";
}

/** Each live part as the server last sent it, before this script or the reader changed it. */
const served = new Map(all("[data-live]").map((part) => [part.id, part.outerHTML]));

function replace(part, fresh) {
  const opened = all("details[open][id]", part).map((details) => details.id);
  const focusable = "a, button, summary";
  const focused = part.contains(document.activeElement) && document.activeElement.outerHTML;
  served.set(part.id, fresh.outerHTML);
  part.replaceWith(fresh);
  for (const details of all("details", fresh)) details.open = opened.includes(details.id);
  enhance();
  all(focusable, fresh).find((control) => control.outerHTML === focused)?.focus({ preventScroll: true });
}

async function refresh() {
  const answer = await fetch(location.href, { headers: { Accept: "text/html" } });
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const selection = getSelection();
  for (const part of all("[data-live]")) {
    const fresh = page.getElementById(part.id);
    const beingRead = !selection.isCollapsed && selection.containsNode(part, true);
    if (fresh && !beingRead && fresh.outerHTML !== served.get(part.id)) replace(part, fresh);
  }
  if (!answer.ok) throw new Error(answer.statusText);
  document.title = page.title;
}

/** Resolves when there may be news. A hidden tab gives up its connection and asks for nothing. */
async function news() {
  const wait = document.querySelector("[data-wait]")?.dataset.wait;
  const turned = new AbortController();
  const turn = new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { signal: turned.signal }));
  try {
    if (document.hidden) await turn;
    else if (!wait) await sleep(REFRESH_MS);
    else await Promise.race([turn, fetch(wait, { signal: turned.signal }).then((answer) => answer.ok || sleep(RETRY_MS))]);
  } finally {
    turned.abort();
  }
}

async function stayLive() {
  while (document.querySelector("[data-live]")) {
    try {
      await news();
      if (!document.hidden) await refresh();
      await sleep(BREATH_MS);
    } catch {
      await sleep(RETRY_MS);
    }
  }
}

document.addEventListener("click", ({ target }) => target.matches("[data-copy]") && copy(target));
document.addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) target.form?.requestSubmit();
});
addEventListener("hashchange", enhance);
enhance();
setInterval(tick, 1000);
stayLive();
