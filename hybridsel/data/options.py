"""The options for reading a source. They need no pandas, so configs are checked quickly."""

import io
from collections.abc import Mapping
from os import PathLike, fspath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    WithJsonSchema,
    model_validator,
)

from hybridsel._core.task_name import TaskName
from hybridsel.errors import InputError, suggest

WEIGHTS_NAME = "sample_weight"  # a column of this name holds the row weights by default


def is_remote(source: object) -> bool:
    """Return whether a source names a data set, a task or a suite on a server."""
    prefixes = "openml:", "openml-task:", "openml-suite:", "uci:"
    return isinstance(source, str) and source.lower().startswith(prefixes)


def is_suite(source: str) -> bool:
    """Return whether a source names a suite of OpenML tasks."""
    return source.lower().startswith("openml-suite:")


def _as_tuple(value: object) -> object:
    """Wrap a single name or number in a tuple, so that an option can take one or several."""
    return (value,) if isinstance(value, str | int | float) else value


def _as_source(value: object) -> object:
    """Convert the `test` option to a path as text or a pandas data frame, or raise InputError."""
    if isinstance(value, PathLike):
        return fspath(value)
    if value is None or isinstance(value, str):
        return value
    from hybridsel._core.frames import as_pandas, is_frame  # imports pandas

    if is_frame(value):
        return as_pandas(value)
    raise InputError("should be a file or a data frame")


def _source_name(value: object) -> object:
    """Return the `test` option as it is stored in JSON, where a data frame is only named as one."""
    return value if value is None or isinstance(value, str) else "data frame"


def _known_charset(name: str) -> str:
    """Return the name of a character set if Python knows it, or else raise InputError."""
    try:
        io.TextIOWrapper(io.BytesIO(), name)  # unlike codecs.lookup, this refuses base64 and zip
    except (LookupError, ValueError):
        raise InputError(
            f"{name!r} is not a character set that Python knows, such as gbk, shift_jis or cp1251"
        ) from None
    return name


Charset = Annotated[str, AfterValidator(_known_charset)]
Names = Annotated[tuple[str, ...], BeforeValidator(_as_tuple)]
NameOrNone = str | Literal[False] | None  # false is the same as the word none
TestSource = Annotated[
    Any,
    BeforeValidator(_as_source),
    PlainSerializer(_source_name, when_used="json"),
    WithJsonSchema({"type": ["string", "null"]}),
]


class SourceOptions(BaseModel):
    """How to read a table. A column is given by its name, or else by its number from 1."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    target: str | None = Field(
        default=None, description="The column to predict. The default is the last column."
    )
    task: TaskName | None = Field(
        default=None,
        description="Whether the target holds classes or a quantity. By default this is inferred "
        "from its values.",
    )
    drop: Names = Field(default=(), description="Columns to leave out.")
    categorical: Names = Field(
        default=(), description="Columns to read as categories, whatever they hold."
    )
    numeric: Names = Field(
        default=(), description="Columns to read as numbers, even if they look like ids."
    )
    keep: Names = Field(default=(), description="Columns that no reducer may drop.")
    groups: NameOrNone = Field(
        default=None,
        description="A column of group ids, or `none`. A group is never split between training and "
        "test rows. The default is an id column whose values repeat.",
    )
    weights: NameOrNone = Field(
        default=None,
        description="A column of row weights, or `none`. The default is a column named "
        f"{WEIGHTS_NAME}.",
    )
    time: str | None = Field(
        default=None,
        description="A column of dates or numbers. Models are then tested on later rows than they "
        "are trained on.",
    )
    folds: str | None = Field(default=None, description="A column with each row's test fold.")
    test: TestSource = Field(default=None, description="A file of test rows.")
    header: bool | None = Field(
        default=None, description="Whether the first row names the columns."
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark of the file's numbers."
    )
    date_order: Literal["dmy", "mdy"] | None = Field(
        default=None,
        description="Whether the day or the month comes first in dates such as 01/02/2024, where "
        "the column does not show it.",
    )
    charset: Charset | None = Field(
        default=None, description="The character set of a text file, by Python's name for it."
    )
    missing: Names = Field(
        default=(), description="Further words or numbers that mark a missing value."
    )
    sheet: str | None = Field(default=None, description="The sheet to read from an Excel workbook.")
    strict: bool = Field(
        default=True, description="Whether a download must match its description and the catalog."
    )

    @model_validator(mode="after")
    def _check_one_split(self) -> Self:
        if self.folds is not None and (self.test is not None or self.time is not None):
            other = "time" if self.test is None else "test"
            raise InputError(
                f"`folds` and `{other}` both say which rows are tested. Give only one of them."
            )
        return self

    @classmethod
    def checked(cls, options: Mapping[str, Any]) -> Self:
        """Validate the keyword options of a Python call, and raise InputError for a wrong one."""
        if unknown := options.keys() - cls.model_fields.keys():
            name = min(unknown)
            raise InputError(f"There is no option {name!r}. {suggest(name, cls.model_fields)}")
        try:
            return cls(**options)
        except ValidationError as error:
            first = error.errors()[0]
            message = str(first.get("ctx", {}).get("error", first["msg"]))
            if first["loc"]:
                message = f"`{first['loc'][0]}`: {message}."
            raise InputError(message) from None
