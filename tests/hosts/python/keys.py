"""LiteLLM's `custom_auth`, in place of its database of keys. A key is a user and a team."""

from fastapi import Request
from litellm.proxy._types import UserAPIKeyAuth


async def look_up(request: Request, api_key: str) -> UserAPIKeyAuth:
    user, team = api_key.removeprefix("sk-").split("/")
    return UserAPIKeyAuth(api_key=api_key, user_id=user, user_email=user, team_id=team)
