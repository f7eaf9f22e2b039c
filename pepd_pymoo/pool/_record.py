"""An object that never changes, so that it can be shared instead of copied."""

from typing import NoReturn, Self, TypeVar

import numpy as np

Value = TypeVar("Value")
Fields = dict[str, object]  # attributes by name


class Record:
    """Fields that are set once, by `__setstate__`. Arrays among them become read-only."""

    @classmethod
    def _from_fields(cls, fields: Fields) -> Self:
        record = cls.__new__(cls)
        record.__setstate__(fields)
        return record

    def __setstate__(self, fields: Fields) -> None:
        vars(self).update({name: read_only(value) for name, value in fields.items()})

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        kind = type(self).__name__
        raise AttributeError(f"A {kind} is immutable; build a new one to change {name}.")

    __delattr__ = __setattr__

    def __deepcopy__(self, memo: object = None) -> Self:
        return self  # pymoo's save_history deep-copies the problem in every generation.

    __copy__ = __deepcopy__


def read_only(value: Value) -> Value:
    """Make an array read-only, in place. Anything else is left as it is."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    return value
