"""Estimator parameters, declared once as annotated fields.

The same annotations check a `fit`, check a config and make its JSON Schema.
"""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import (
    Annotated,
    Any,
    Protocol,
    TypeVar,
    dataclass_transform,
    get_type_hints,
    runtime_checkable,
)

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError
from pydantic.json_schema import SkipJsonSchema, WithJsonSchema
from sklearn.utils import check_random_state

from hybridsel.errors import InputError

_Estimator = TypeVar("_Estimator")
Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(gt=0, le=1)]
Budget = Count | Share  # 1 is one row or column, 1.0 is all of them
Seed = Annotated[int, Field(ge=0, lt=2**32)] | SkipJsonSchema[np.random.RandomState] | None


@runtime_checkable
class _Cloneable(Protocol):
    """Any object with scikit-learn's `get_params`. CatBoost has it without the base class."""

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...


# In a config, a learner is written like a network: as a name or a mapping.
Learner = Annotated[
    _Cloneable | None, WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "object"}]})
]


@dataclass_transform(kw_only_default=True, eq_default=False)
def estimator(cls: type[_Estimator]) -> type[_Estimator]:
    """Decorate a class so that its annotated fields become its scikit-learn parameters.

    The class gets a keyword-only `__init__` that stores each parameter and does nothing else.
    """
    decorated: Any = dataclass(cls, kw_only=True, eq=False, repr=False)
    # Each `get_params` asks for the signature, and computing it is most of that call's time.
    decorated.__init__.__signature__ = inspect.signature(decorated.__init__)
    return cls


@cache
def defaults(estimator_class: Any) -> Mapping[str, Any]:
    """Return the default value of each parameter of an estimator class, by name."""
    return {
        name: parameter.default
        for name, parameter in inspect.signature(estimator_class).parameters.items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


@cache
def hints(estimator_class: Any) -> Mapping[str, Any]:
    """Return the type annotation of each parameter of an estimator class, by name."""
    return get_type_hints(estimator_class.__init__, include_extras=True)


@cache
def adapter(hint: Any) -> TypeAdapter[Any]:
    """Return the strict pydantic validator for a type annotation."""
    return TypeAdapter(hint, config=ConfigDict(strict=True, arbitrary_types_allowed=True))


def check_value(name: str, hint: Any, value: Any) -> Any:
    """Return a parameter's value in plain Python types, if its annotation `hint` allows it.

    Otherwise raise an InputError that says what would be valid.
    """
    try:
        return adapter(hint).validate_python(_plain(value))
    except ValidationError as error:
        wanted = dict.fromkeys(
            problem["msg"].removeprefix("Input should ")
            for problem in error.errors()
            if problem["type"] != "is_instance_of"
        )
        expected = " or ".join(wanted) or "be an estimator object"
        raise InputError(f"{name} should {expected}, got {value!r}.") from None


def check_values(estimator_class: Any, values: Mapping[str, Any]) -> None:
    """Raise InputError if a parameter's value does not fit its annotation in the class."""
    for name, value in values.items():
        if value is not defaults(estimator_class).get(name):  # saves building most validators
            check_value(name, hints(estimator_class).get(name, Any), value)


def check_params(instance: Any) -> None:
    """Raise InputError if an estimator has an invalid parameter. Every `fit` starts here."""
    estimator_class: Any = type(instance)
    check_values(
        estimator_class, {name: getattr(instance, name) for name in defaults(estimator_class)}
    )


def _plain(value: Any) -> Any:
    """Convert NumPy and pandas values and tuples to plain Python types, for strict validation."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping) or hasattr(value, "to_dict"):  # a pandas Series has `items` too
        return {_plain(key): _plain(item) for key, item in value.items()}
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def count_of(budget: int | float, total: int) -> int:
    """Return a budget as a count: an integer as it is, and a float as a share of `total`."""
    return int(budget) if isinstance(budget, int | np.integer) else max(1, round(budget * total))


def generator(random_state: Seed) -> np.random.Generator:
    """Return a NumPy generator for any form of scikit-learn's `random_state`."""
    if isinstance(random_state, int | np.integer):
        return np.random.default_rng(random_state)
    return np.random.default_rng(check_random_state(random_state).randint(2**31))
