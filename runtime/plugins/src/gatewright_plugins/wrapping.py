"""Stands in a gateway's method, where the gateway has no hook that would do."""

import functools
import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from .client import Json, require

Method = Callable[..., Awaitable[Any]]


def wrap(owner: object, name: str, needs: str, wrapper: Callable[[Method, Json], Awaitable[Any]]) -> None:
    """Makes `owner.name(...)` call `wrapper(original, arguments)`, in place of any earlier wrapper.

    If the method lacks one of the parameters in `needs`, the gateway does not start.
    """
    current = getattr(owner, name, None)
    original: Any = getattr(current, "without_gatewright", current)
    signature = inspect.signature(original) if callable(original) else inspect.Signature()
    require(
        callable(original) and set(needs.split()) <= signature.parameters.keys(),
        f"the method {name}({needs}), which this version of the gateway lacks",
    )

    @functools.wraps(original)
    async def wrapped(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return await wrapper(original, bound.arguments)

    wrapped.__dict__["without_gatewright"] = original
    setattr(owner, name, wrapped)
