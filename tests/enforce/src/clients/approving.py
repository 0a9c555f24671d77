"""Calls a tool with the official Python client, whose user gives one answer to every question."""

import asyncio
import json
import sys
from typing import Literal

from mcp import Client
from mcp.client import ClientRequestContext
from mcp.types import ElicitRequestParams, ElicitResult, TextContent


async def main(url: str, mode: str, action: Literal["accept", "decline"]) -> None:
    questions: list[str] = []

    async def ask(context: ClientRequestContext, params: ElicitRequestParams) -> ElicitResult:
        questions.append(params.message)
        return ElicitResult(action=action)

    async with Client(url, mode=mode, elicitation_callback=ask) as client:
        result = await client.call_tool("page", {"limit": 5})
        texts = [block.text for block in result.content if isinstance(block, TextContent)]
        print(json.dumps({"revision": client.protocol_version, "questions": questions, "texts": texts}))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2], "accept" if sys.argv[3] == "accept" else "decline"))
