"""What a user may say about a source. Light, so that configs are checked without pandas."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from hybridsel.errors import InputError, suggest


def is_remote(source: object) -> bool:
    """Whether a source names a data set on a server."""
    return isinstance(source, str) and source.lower().startswith(("openml:", "uci:"))


def _as_tuple(value: object) -> object:
    return (value,) if isinstance(value, str | int | float) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_as_tuple)]


class SourceOptions(BaseModel):
    """How to read a table. A column is given by its name, or else by its number from 1."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    target: str | None = Field(
        default=None, description="The class column. By default the last one."
    )
    drop: Names = Field(default=(), description="Columns to leave out.")
    categorical: Names = Field(
        default=(), description="Columns to read as categories, whatever they hold."
    )
    numeric: Names = Field(
        default=(), description="Columns to keep as numbers, though they look like ids."
    )
    groups: str | None = Field(
        default=None, description="A column whose equal values stay on one side of every split."
    )
    header: bool | None = Field(
        default=None, description="Whether the first row names the columns."
    )
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal mark.")
    missing: Names = Field(
        default=(), description="More words or numbers that stand for a missing cell."
    )
    sheet: str | None = Field(default=None, description="The sheet of a workbook.")

    @classmethod
    def checked(cls, options: Mapping[str, Any]) -> Self:
        """The options of a call from Python, with one plain message for a wrong one."""
        if unknown := options.keys() - cls.model_fields.keys():
            name = min(unknown)
            raise InputError(f"There is no option {name!r}. {suggest(name, cls.model_fields)}")
        try:
            return cls(**options)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"`{first['loc'][0]}`: {first['msg']}.") from None
