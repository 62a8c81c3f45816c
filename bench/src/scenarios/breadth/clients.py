"""Times the calls of clients.rs through the Python package, and prints their seconds as JSON."""

import asyncio
import json
import sys
import time

import hailwire

CALLS = 200
url, home, message_id = sys.argv[1:]


async def times(kind, agent):
    rows = []
    for name, call in [
        ("`send`, 1 KiB sealed", lambda: agent.send("library", "x" * 1024)),
        ("`message`, verified and opened", lambda: agent.message(int(message_id))),
    ]:
        seconds = []
        for _ in range(CALLS):
            began = time.perf_counter()
            if asyncio.iscoroutine(result := call()):
                await result
            seconds.append(time.perf_counter() - began)
        rows.append((f"{kind}: {name}", seconds))
    return rows


blocking = asyncio.run(times("Python", hailwire.Client(url, home=home)))
print(json.dumps(blocking + asyncio.run(times("asyncio", hailwire.AsyncClient(url, home=home)))))
