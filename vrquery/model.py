"""The base of the public types."""

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    # Deferred, so that a command pays only for the types it uses.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
