"""Lists and uses what a proxy offers of `server-everything`, with the official Python client."""

import asyncio
import json
import sys

from mcp import Client
from mcp.types import TextContent


async def main(url: str, mode: str) -> None:
    async with Client(url, mode=mode) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        result = await client.call_tool("old__echo", {"message": "kim@example.org"})
        texts = [block.text for block in result.content if isinstance(block, TextContent)]
        resource = (await client.list_resources()).resources[0]
        read = (await client.read_resource(resource.uri)).contents[0].uri
        print(json.dumps({"revision": client.protocol_version, "tools": tools, "texts": texts, "read": read}))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2]))
