"""What a run records of a function or an endpoint. It holds no secret, and reading it runs nothing."""

from typing import Any, Literal

from pydantic import BaseModel, Field

Api = Literal["openai-moderation", "chat", "json"]


class LiveModel(BaseModel):
    function: str | None = None  # MODULE:NAME
    endpoint: str | None = None
    api: Api | None = None
    remote_model: str | None = None
    prompt: str | None = None
    template: dict[str, Any] | None = None
    scores: list[str] = []  # fields of the reply, or CATEGORY=FIELD
    toxic_answers: list[str] = []
    harmless_answers: list[str] = []
    key_env: str | None = None  # the name of the variable
    key_header: str | None = None
    max_rate: float | None = Field(default=None, gt=0, allow_inf_nan=False)  # requests a second
    concurrency: int = Field(default=4, ge=1, le=256)
    timeout: float = Field(default=60, gt=0, le=3600)  # seconds, for a whole reply

    @property
    def target(self) -> dict[str, Any]:
        """What is run or called, and with which key. A person must have named all of it."""
        return self.model_dump(include={"function", "endpoint", "key_env", "key_header"})

    @property
    def identity(self) -> dict[str, Any]:
        """All that decides its scores."""
        return self.model_dump(exclude={"key_env", "key_header", "max_rate", "concurrency", "timeout"})
