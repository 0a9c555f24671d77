"""The guardrail for LiteLLM's proxy.

LiteLLM shows a guardrail only the strings of a result, and no prompt, resource or output schema. So the
guardrail wraps the four methods through which those pass.
"""

from collections.abc import Mapping
from typing import Any, TypeVar

from litellm.exceptions import GuardrailRaisedException
from litellm.integrations.custom_guardrail import CustomGuardrail
from litellm.proxy._experimental.mcp_server.mcp_server_manager import MCPServerManager
from litellm.proxy._experimental.mcp_server.utils import strip_known_server_prefix
from litellm.proxy._types import UserAPIKeyAuth
from litellm.proxy.utils import ProxyLogging
from litellm.types.mcp_server.mcp_server_manager import MCPServer
from mcp.shared.exceptions import MCPError
from mcp.types import CallToolResult, ListToolsResult, TextContent
from pydantic import BaseModel

from .client import Call, Caller, Client, Denied, Json, require
from .wrapping import Method, wrap

DENIED = 403
Result = TypeVar("Result", bound=BaseModel)


def caller_of(key: UserAPIKeyAuth | None) -> Caller:
    """The group is the id of the key's team. Its alias would not do, since a team's admin can change that."""
    if key is None:
        return Caller()
    claims = {"email": key.user_email, "team_id": key.team_id, "org_id": key.org_id, "role": key.user_role}
    return Caller(
        key.user_id or key.token,
        [key.team_id] if key.team_id else None,
        {name: claim for name, claim in claims.items() if claim},
    )


def name_of(server: MCPServer) -> str:
    return server.alias or server.server_name or server.name


class Gatewright(CustomGuardrail):
    def __init__(self, api_base: str | None = None, timeout: float | None = None, **params: Any) -> None:
        require(params.get("event_hook") == "pre_mcp_call", "`mode: pre_mcp_call`")
        require(params.get("default_on"), "`default_on: true`")
        super().__init__(**params)
        self._client = Client("litellm", api_base, timeout)
        for owner, method, needs, wrapper in [
            (ProxyLogging, "post_mcp_call_hook", "response request_data user_api_key_dict", self._result),
            (MCPServerManager, "get_tools_page", "server user_api_key_auth add_prefix", self._list),
            (
                MCPServerManager,
                "get_prompt_from_server",
                "server user_api_key_auth prompt_name arguments",
                self._prompt,
            ),
            (MCPServerManager, "read_resource_from_server", "server user_api_key_auth url", self._resource),
        ]:
            wrap(owner, method, needs, wrapper)

    def should_run_guardrail(self, data: Any, event_type: Any) -> bool:
        """No key, team or request can opt out."""
        return bool(event_type == "pre_mcp_call")

    async def async_pre_call_hook(
        self, user_api_key_dict: UserAPIKeyAuth, cache: Any, data: dict[str, Any], call_type: str
    ) -> dict[str, Any]:
        if call_type != "call_mcp_tool" or "mcp_tool_name" not in data:
            return data
        given = data.get("modified_arguments") or data["mcp_arguments"] or {}
        params = {"name": data["mcp_tool_name"], "arguments": given}
        call_id = getattr(data.get("litellm_logging_obj"), "litellm_call_id", None)
        call = Call(caller_of(user_api_key_dict), data["mcp_server_name"], "tools/call", params, call_id)
        try:
            arguments = (await self._client.admit(call))["arguments"]
        except Denied as denial:
            raise GuardrailRaisedException(self.guardrail_name, str(denial), False) from denial
        return data if arguments == given else data | {"modified_arguments": Truthy(arguments)}

    async def _released(self, call: Call, result: Result, part: str = "result") -> Result:
        released = await self._client.release(
            call, result.model_dump(mode="json", by_alias=True, exclude_unset=True), part
        )
        return result if released is None else result.model_validate(released)

    async def _result(self, original: Method, arguments: Json) -> Any:
        request: Mapping[str, Any] = arguments["request_data"]
        known = request.get("mcp_tool_call_metadata") or {}
        params = {"name": known.get("name"), "arguments": known.get("arguments") or {}}
        caller = caller_of(arguments["user_api_key_dict"])
        call = Call(
            caller, known.get("mcp_server_name"), "tools/call", params, request.get("litellm_call_id")
        )
        result: CallToolResult = arguments["response"]
        try:
            released = await self._released(call, result)
        except Denied as denial:
            released = CallToolResult(content=[TextContent(type="text", text=str(denial))], is_error=True)
        # In place, since LiteLLM's logs already hold this object.
        for name in CallToolResult.model_fields:
            setattr(result, name, getattr(released, name))
        return await original(**arguments)

    async def _list(self, original: Method, arguments: Json) -> ListToolsResult:
        page: ListToolsResult = await original(**arguments)
        server, key = arguments["server"], arguments["user_api_key_auth"]
        # LiteLLM lists tools for itself too, to route their calls.
        if key is None:
            return page
        shown, tools = {}, []
        for tool in page.tools:
            own = strip_known_server_prefix(tool.name, server) if arguments["add_prefix"] else tool.name
            shown[own] = tool.name
            tools.append(tool.model_copy(update={"name": own}))
        call = Call(caller_of(key), name_of(server), "tools/list", {})
        kept = (await self._released(call, ListToolsResult(tools=tools))).tools
        return page.model_copy(
            update={"tools": [tool.model_copy(update={"name": shown[tool.name]}) for tool in kept]}
        )

    async def _fetch(self, original: Method, arguments: Json, method: str, names: dict[str, str]) -> Any:
        """`names` gives, for each of MCP's parameters, the argument that holds it."""
        params = {key: arguments[name] for key, name in names.items() if arguments[name] is not None}
        call = Call(caller_of(arguments["user_api_key_auth"]), name_of(arguments["server"]), method, params)
        try:
            admitted = await self._client.admit(call)
            arguments |= {name: admitted.get(key) for key, name in names.items()}
            try:
                result = await original(**arguments)
            except MCPError as failure:
                error = await self._released(call, failure.error, "error")
                raise MCPError(error.code, error.message, error.data) from None
            return await self._released(call, result)
        except Denied as denial:
            raise MCPError(DENIED, str(denial)) from denial

    async def _prompt(self, original: Method, arguments: Json) -> Any:
        return await self._fetch(
            original, arguments, "prompts/get", {"name": "prompt_name", "arguments": "arguments"}
        )

    async def _resource(self, original: Method, arguments: Json) -> Any:
        return await self._fetch(
            original, arguments | {"url": str(arguments["url"])}, "resources/read", {"uri": "url"}
        )


class Truthy(dict[str, Any]):
    """LiteLLM takes empty arguments for unchanged ones, and would send those that a rule removed."""

    def __bool__(self) -> bool:
        return True
