"""Without arguments, a FastMCP server with typed results. Given specs, its clients through the proxy."""

import asyncio
import os
import sys
from datetime import UTC, datetime
from enum import StrEnum

os.environ["FASTMCP_CHECK_FOR_UPDATES"] = "off"

from fastmcp import Client, FastMCP
from fastmcp.client.transports import StdioTransport
from mcp import ClientSession, StdioServerParameters, stdio_client
from pydantic import BaseModel, EmailStr, Field

SINCE = datetime(2027, 1, 4, 9, 30, tzinfo=UTC)
server = FastMCP("crm")


class Plan(StrEnum):
    FREE = "free"
    GOLD = "gold"


class Place(BaseModel):
    city: str
    floor: int = Field(ge=0, le=200)


class Customer(BaseModel):
    mail: EmailStr
    backup: EmailStr | None
    card: int
    salary: int
    plan: Plan
    since: datetime
    home: Place
    work: Place


@server.tool
def customer() -> Customer:
    place = Place(city="Oslo", floor=3)
    mail = "kim@example.org"
    return Customer(
        mail=mail,
        backup=mail,
        card=4111111111111111,
        salary=52000,
        plan=Plan.GOLD,
        since=SINCE,
        home=place,
        work=place,
    )


@server.tool
def customers() -> list[Customer]:
    return [customer()]


async def check(specs: str) -> None:
    proxy = ["proxy", specs, "--", sys.executable, __file__]
    async with (
        stdio_client(StdioServerParameters(command="gatewright", args=proxy)) as streams,
        ClientSession(*streams) as session,
    ):
        await session.initialize()
        for tool in (await session.list_tools()).tools:
            assert tool.output_schema, tool
            result = await session.call_tool(tool.name)
            assert not result.is_error and "[REDACTED-CARD]" in str(result.structured_content), result

    async with Client(StdioTransport("gatewright", proxy, keep_alive=False)) as client:
        for one in [(await client.call_tool("customer")).data, *(await client.call_tool("customers")).data]:
            assert (one.mail, one.backup, one.card) == (
                "[REDACTED-EMAIL]",
                "[REDACTED-EMAIL]",
                "[REDACTED-CARD]",
            )
            assert (one.home, one.salary) == ("[REDACTED]", None)
            assert (one.since, one.plan, one.work.floor) == (SINCE, "gold", 3)


if len(sys.argv) > 1:
    asyncio.run(check(sys.argv[1]))
else:
    server.run(show_banner=False)
