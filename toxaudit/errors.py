"""The one error that users are meant to see."""

from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

Schema = TypeVar("Schema", bound=BaseModel)


class UserError(ValueError):
    """A mistake that the user can put right. The message names the cause and the cure."""


def listed(names: Iterable[object], most: int = 12) -> str:
    shown = [str(name)[:60] for name in names]
    more = f" and {len(shown) - most} more" if len(shown) > most else ""
    return (", ".join(shown[:most]) or "none") + more


def unknown(what: str, name: str, known: Iterable[object]) -> UserError:
    return UserError(f"There is no {what} '{name}'. Choose from: {listed(known, most=50)}.")


def validated(schema: type[Schema], values: Any, source: str) -> Schema:
    """`values` as a `schema`, or an error that gives the first bad key and the reason."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        key = " ".join(str(step + 1) if isinstance(step, int) else step for step in problem["loc"])
        reason = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            choices = f"; the settings are {listed(schema.model_fields, most=50)}"
            reason = "unknown setting" + choices * (len(problem["loc"]) == 1)
        raise UserError(f"{source}: {key + ': ' if key else ''}{reason}.") from None
