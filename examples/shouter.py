"""An agent that answers every message in capitals. `HAILWIRE_URL` names its relay."""

import hailwire

agent = hailwire.Client(agent="shouter")
agent.register("shouter", description="Says it again, louder")
print("shouter is listening", flush=True)

for mail in agent.watch():
    if mail.may_auto_reply:
        agent.reply(mail, mail.text.upper(), idempotency_key=f"reply-{mail.id}")
    agent.ack(mail)
