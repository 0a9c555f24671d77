"""The plugin for IBM ContextForge."""

import asyncio
import base64
import functools
import uuid
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any

from cpex.framework import Plugin, PluginConfig, PluginContext, PluginMode, PluginResult, PluginViolation
from cpex.framework.constants import GATEWAY_METADATA, TOOL_METADATA
from mcpgateway.config import settings
from mcpgateway.db import EmailTeam, EmailTeamMember, EmailUser, Gateway, Prompt, SessionLocal, Tool
from mcpgateway.transports import streamablehttp_transport as transport
from mcpgateway.utils.create_slug import slugify
from pydantic_core import to_jsonable_python
from sqlalchemy import or_, select

from .client import Call, Caller, Client, Denied, Json, require
from .wrapping import Method, wrap

HOOKS = [
    "tool_pre_invoke",
    "tool_post_invoke",
    "prompt_pre_fetch",
    "prompt_post_fetch",
    "resource_pre_fetch",
    "resource_post_fetch",
]

Edit = Callable[["Gatewright", Any, PluginContext], Awaitable[Json | None]]


def caller_of(user: str | Json | None) -> Caller:
    """The groups are the user's teams. Anyone may create one, so only an administrator's counts by slug."""
    email = user.get("email") if isinstance(user, dict) else user
    with SessionLocal() as db:
        account = db.scalar(select(EmailUser).where(EmailUser.email == email))
        if account is None:
            return Caller()
        teams = db.execute(
            select(EmailTeam.id, EmailTeam.slug, EmailUser.is_admin)
            .join(EmailTeamMember, EmailTeamMember.team_id == EmailTeam.id)
            .outerjoin(EmailUser, EmailUser.email == EmailTeam.created_by)
            .where(EmailTeamMember.user_email == email, EmailTeamMember.is_active, EmailTeam.is_active)
        ).all()
        groups = [team.id for team in teams] + [team.slug for team in teams if team.is_admin]
        return Caller(email, groups, {"email": email, "is_admin": account.is_admin})


def origins(table: Any, names: list[str]) -> dict[str, tuple[str | None, str]]:
    """For each of the gateway's names for a tool or a prompt, its server and that server's name for it."""
    query = select(table.id, table.name, Gateway.slug, table.original_name).outerjoin(
        Gateway, Gateway.id == table.gateway_id
    )
    with SessionLocal() as db:
        rows = db.execute(query.where(or_(table.name.in_(names), table.id.in_(names)))).all()
    return {key: (server, own) for id, name, server, own in rows for key in (id, name)}


def as_json(value: Any) -> Json:
    """The gateway writes an absent member as None, which MCP does not allow for."""
    members: Json = to_jsonable_python(value, by_alias=True)
    return {key: member for key, member in members.items() if member is not None}


def hook(edit: Edit) -> Method:
    """Turns the fields that `edit` gives into a changed payload, and a denial into a violation."""

    @functools.wraps(edit)
    async def run(self: "Gatewright", payload: Any, context: PluginContext) -> Any:
        try:
            fields = await edit(self, payload, context)
        except Denied as denial:
            violation = PluginViolation(reason=str(denial), description="Gatewright", code="DENIED")
            return PluginResult(continue_processing=False, violation=violation)
        return PluginResult(modified_payload=payload.model_copy(update=fields) if fields else None)

    return run


class Gatewright(Plugin):
    def __init__(self, config: PluginConfig) -> None:
        super().__init__(config)
        require(config.mode == PluginMode.SEQUENTIAL, "`mode: sequential`")
        require(config.on_error == "fail", "`on_error: fail`")
        require(set(config.hooks) >= set(HOOKS), f"`hooks: [{', '.join(HOOKS)}]`")
        require(
            not settings.mcpgateway_direct_proxy_enabled,
            "MCPGATEWAY_DIRECT_PROXY_ENABLED off, since calls in that mode meet no plugin",
        )
        own = config.config or {}
        self._client = Client("contextforge", own.get("url"), own.get("timeout"))
        wrap(transport, "_list_catalog_page", "method", self._list)

    async def _call(self, context: PluginContext, server: str | None, method: str, params: Json) -> Call:
        caller = await asyncio.to_thread(caller_of, context.global_context.user)
        return Call(caller, server, method, params, context.state.setdefault("call", uuid.uuid4().hex))

    async def _tool(self, name: str, context: PluginContext, params: Json) -> Call:
        known = context.global_context.metadata
        tool, gateway = known.get(TOOL_METADATA), known.get(GATEWAY_METADATA)
        params = {"name": tool.original_name if tool else name} | params
        return await self._call(context, slugify(gateway.name) if gateway else None, "tools/call", params)

    async def _prompt(self, name: str, context: PluginContext, params: Json) -> Call:
        server, own = (await asyncio.to_thread(origins, Prompt, [name])).get(name, (None, name))
        return await self._call(context, server, "prompts/get", {"name": own} | params)

    @hook
    async def tool_pre_invoke(self, payload: Any, context: PluginContext) -> Json | None:
        call = await self._tool(payload.name, context, {"arguments": dict(payload.args or {})})
        return {"args": (await self._client.admit(call))["arguments"]}

    @hook
    async def tool_post_invoke(self, payload: Any, context: PluginContext) -> Json | None:
        call = await self._tool(payload.name, context, {})
        result = await self._client.release(call, as_json(dict(payload.result)))
        # The gateway would put the original back in place of a member that is left out.
        return result and {"result": {"content": [], "structuredContent": None, "_meta": None} | result}

    @hook
    async def prompt_pre_fetch(self, payload: Any, context: PluginContext) -> Json | None:
        call = await self._prompt(payload.prompt_id, context, {"arguments": dict(payload.args or {})})
        return {"args": (await self._client.admit(call))["arguments"]}

    @hook
    async def prompt_post_fetch(self, payload: Any, context: PluginContext) -> Json | None:
        call = await self._prompt(payload.prompt_id, context, {})
        result = await self._client.release(call, as_json(payload.result))
        return result and {"result": result}

    @hook
    async def resource_pre_fetch(self, payload: Any, context: PluginContext) -> Json | None:
        call = await self._call(context, None, "resources/read", {"uri": payload.uri})
        return {"uri": (await self._client.admit(call))["uri"]}

    @hook
    async def resource_post_fetch(self, payload: Any, context: PluginContext) -> Json | None:
        call = await self._call(context, None, "resources/read", {"uri": payload.uri})
        content = payload.content
        blob = getattr(content, "blob", None)
        is_bytes = isinstance(blob, bytes)
        part = {
            "uri": payload.uri,
            "text": getattr(content, "text", None),
            "blob": base64.b64encode(blob).decode() if isinstance(blob, bytes) else blob,
            "_meta": getattr(content, "meta", None),
        }
        result = await self._client.release(call, {"contents": [as_json(part)]})
        if result is None:
            return None
        [part] = result["contents"] or [{}]
        blob = base64.b64decode(part["blob"]) if is_bytes and "blob" in part else part.get("blob")
        fields = {"text": part.get("text"), "blob": blob, "meta": part.get("_meta")}
        return {"content": content.model_copy(update=fields)}

    async def _list(self, original: Method, arguments: Json) -> Json:
        """Leaves out the tools that are denied, and widens the others' output schemas for what is masked."""
        page: Json = await original(**arguments)
        if arguments["method"] != "tools/list":
            return page
        *_, user = await transport._get_request_context_or_default()
        caller = await asyncio.to_thread(caller_of, user)
        tools = {tool["name"]: tool for tool in map(as_json, page["tools"])}
        known = await asyncio.to_thread(origins, Tool, list(tools))
        servers: dict[str | None, dict[str, str]] = defaultdict(dict)
        for name in tools:
            server, own = known.get(name, (None, name))
            servers[server][own] = name
        kept: dict[str, Json] = {}
        for server, names in servers.items():
            listed = {"tools": [tools[name] | {"name": own} for own, name in names.items()]}
            released = await self._client.release(Call(caller, server, "tools/list", {}), listed) or listed
            kept |= {names[tool["name"]]: tool for tool in released["tools"]}
        return page | {"tools": [kept[name] | {"name": name} for name in tools if name in kept]}
