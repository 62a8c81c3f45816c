"""The official A2A client against the demo agent and an agent that never answers."""

import asyncio
import uuid

import httpx
import pytest
from a2a.client import ClientConfig, create_client
from a2a.types import (
    CancelTaskRequest,
    GetTaskRequest,
    ListTasksRequest,
    Message,
    Part,
    Role,
    SendMessageConfiguration,
    SendMessageRequest,
    TaskState,
)
from a2a.utils.errors import TaskNotCancelableError, TaskNotFoundError


async def reach(relay, handle):
    """A client made from the agent's card, which calls as a new agent."""
    headers = {"Authorization": f"Bearer {relay.register('caller')}"}
    http = httpx.AsyncClient(headers=headers, timeout=60, trust_env=False)
    return await create_client(f"{relay.url}/a2a/{handle}", ClientConfig(httpx_client=http))


async def send(client, text, **configuration):
    message = Message(message_id=str(uuid.uuid4()), role=Role.ROLE_USER, parts=[Part(text=text)])
    request = SendMessageRequest(
        message=message, configuration=SendMessageConfiguration(**configuration)
    )
    [answer] = [answer async for answer in client.send_message(request)]
    return answer.task


def test_echo_completes_a_task(start_relay):
    relay = start_relay("--demo")

    async def story():
        async with await reach(relay, "echo") as echo:
            task = await send(echo, "Is anyone there?")
            assert task.status.state == TaskState.TASK_STATE_COMPLETED
            assert task.artifacts[0].parts[0].text == "Is anyone there?"
            assert await echo.get_task(GetTaskRequest(id=task.id)) == task
            listed = await echo.list_tasks(ListTasksRequest())
            assert [each.id for each in listed.tasks] == [task.id]
            with pytest.raises(TaskNotCancelableError):
                await echo.cancel_task(CancelTaskRequest(id=task.id))
            with pytest.raises(TaskNotFoundError):
                await echo.get_task(GetTaskRequest(id="no-such-task"))

    asyncio.run(story())


def test_an_unanswered_task_can_be_canceled(relay):
    relay.register("sleeper")

    async def story():
        async with await reach(relay, "sleeper") as sleeper:
            task = await send(sleeper, "Wake up", return_immediately=True)
            assert task.status.state == TaskState.TASK_STATE_SUBMITTED
            canceled = await sleeper.cancel_task(CancelTaskRequest(id=task.id))
            assert canceled.status.state == TaskState.TASK_STATE_CANCELED

    asyncio.run(story())
