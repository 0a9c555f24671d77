"""Asks `gatewright serve`. Any answer but a clear yes is a denial."""

import logging
import os
from dataclasses import asdict, dataclass, field
from typing import Any

import httpx

Json = dict[str, Any]

DEFAULT_URL = "http://127.0.0.1:8181"
DEFAULT_TIMEOUT = 5.0
UNAVAILABLE = "Gatewright could not be asked, so this is denied."

logger = logging.getLogger("gatewright")


class Denied(Exception):
    """Its text is for the agent."""


@dataclass(frozen=True)
class Caller:
    sub: str | None = None
    groups: list[str] | None = None
    """None if they are unknown, which meets every restriction on groups."""
    claims: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Call:
    """An MCP request, in which a tool or a prompt has its server's own name for it."""

    caller: Caller
    server: str | None
    method: str
    params: Json
    id: str | None = None
    """The same before and after the call."""


class Client:
    def __init__(self, host: str, url: str | None, timeout: float | None) -> None:
        token = os.environ.get("GATEWRIGHT_SERVE_TOKEN", "").strip()
        self._url = f"{(url or DEFAULT_URL).rstrip('/')}/v1/{host}"
        self._http = httpx.AsyncClient(
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=float(timeout or DEFAULT_TIMEOUT),
            # With a transport of its own, it ignores HTTP_PROXY, which would be shown unmasked results.
            transport=httpx.AsyncHTTPTransport(),
        )

    async def admit(self, call: Call) -> Json:
        """The parameters to send on."""
        return await self._ask(call, {}, "params") or call.params

    async def release(self, call: Call, reply: Json, part: str = "result") -> Json | None:
        """The result or error to show, if it is not the one given."""
        return await self._ask(call, {part: reply}, part)

    async def _ask(self, call: Call, more: Json, edited: str) -> Json | None:
        try:
            response = await self._http.post(self._url, json=asdict(call) | more)
            answer = response.raise_for_status().json()
            if answer["allow"] is True:
                return dict(answer[edited]) if edited in answer else None
            reason = answer["reason"]
        except Exception as error:
            logger.error("Gatewright at %s could not be asked: %r", self._url, error)
            raise Denied(UNAVAILABLE) from error
        raise Denied(reason)


def require(condition: object, what: str) -> None:
    """Stops the gateway, which would go on without a plugin that raised an ordinary error."""
    if not condition:
        raise SystemExit(f"The Gatewright plugin needs {what}.")
