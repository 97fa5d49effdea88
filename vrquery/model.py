"""The bases of the public types."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from vrquery.errors import InputError


class Frozen(BaseModel):
    # Deferred, so that a command pays only for the types it uses.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Options(Frozen):
    """A command's keyword options. One given as None takes its default."""

    @classmethod
    def checked(cls, given: dict[str, Any]) -> Self:
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"Option {problem['loc'][0]}: {problem['msg']}.") from None


def _listed(value: Any) -> Any:
    """`"a, b"` means the same as `["a", "b"]`."""
    if isinstance(value, str):
        return tuple(part.strip() for part in value.split(",") if part.strip())
    return value


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
