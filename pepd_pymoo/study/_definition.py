"""Definitions: settings that come from a TOML file, and refusals that name its file and key."""

import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from pepd_pymoo._checks import check_choice
from pepd_pymoo._compile._calls import name_of
from pepd_pymoo._import_path import import_object, is_import_path
from pepd_pymoo.study.fingerprint._values import described

UNLESS_A_PATH = 'unless it is "module:name" or "file.py:name", it'


class DefinitionError(ValueError):
    """A definition cannot be used. The message gives the file, the key and the cause."""


class Definition(BaseModel):
    """Immutable settings that refuse unknown keys and values of the wrong type."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    _path: Path | None = None

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, table: object) -> object:
        if isinstance(table, dict):
            for key in table:  # Pydantic would refuse it too, but without naming the right ones.
                check_choice("a key", key, cls.model_fields)
        return table

    @contextmanager
    def refusing(self, key: str) -> Iterator[None]:
        """Turn any failure, also of the user's own code, into the refusal of `key`."""
        source = self._path or vars(self).get("name", type(self).__name__)
        try:
            yield
        except (Exception, SystemExit) as error:
            raise DefinitionError(f"{source}, {key}: {_cause(error)}") from error


@contextmanager
def named_in_errors(function: object, role: str = "The problem") -> Iterator[None]:
    """Name the user's function or class in any failure."""
    try:
        yield
    except Exception as error:
        raise ValueError(f"{role} {name_of(function)} failed: {_cause(error)}") from error


def describe_error(error: BaseException) -> str:
    """Return an error's type and message, with any notes, on one line."""
    return " ".join([f"{type(error).__name__}: {error}", *getattr(error, "__notes__", ())])


def _cause(error: BaseException) -> str:
    """Describe an error, but leave out the types ValueError and TypeError, which say little."""
    text = describe_error(error)
    return text.partition(": ")[2] if isinstance(error, ValueError | TypeError) else text


def beside_definition(file: Path, info: ValidationInfo) -> Path:
    """Resolve a path from the TOML file's folder, or from the working folder without one."""
    folder = info.context["folder"] if info.context else Path()
    return (folder / file.expanduser()).absolute()


D = TypeVar("D", bound=Definition)
RelativePath = Annotated[Path, Field(strict=False), AfterValidator(beside_definition)]
Listed = BeforeValidator(lambda given: list(given) if isinstance(given, tuple) else given)
Described = PlainSerializer(described, when_used="json")


def imported(value: object, info: ValidationInfo) -> object:
    """Return what an import path stands for, and any other value as it is."""
    if isinstance(value, str) and is_import_path(value):
        return import_object(value, beside_definition(Path(), info))
    return value


def named_or_own(choices: Collection[str]) -> tuple[BeforeValidator, PlainSerializer]:
    """Return the annotations for a name in `choices`, or a user's object or its import path."""

    def find(value: object, info: ValidationInfo) -> object:
        found = imported(value, info)
        if found is value and isinstance(value, str | int | float | list | dict):
            check_choice(UNLESS_A_PATH, value, choices)
        return found

    return BeforeValidator(find), Described


def read_definition(path: str | PathLike[str], cls: type[D]) -> D:
    """Read a TOML file as a `cls`, whose name is by default the file's stem.

    Validators find the file's folder in their context, under "folder".
    """
    path = Path(path)
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise DefinitionError(f"{path}: cannot be read ({error.strerror}).") from None
    except UnicodeError:
        raise DefinitionError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise DefinitionError(f"{path}: this is not valid TOML. {error}.") from None
    table.setdefault("name", path.stem)
    try:
        definition = cls.model_validate(table, context={"folder": path.parent})
    except ValidationError as error:
        faults = (_describe(path, fault) for fault in error.errors())
        raise DefinitionError("\n".join(faults)) from None
    definition._path = path
    return definition


def _describe(path: Path, fault: Mapping[str, Any]) -> str:
    if fault["type"] == "value_error":
        problem = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        problem = "this key is missing."
    elif fault["type"] in ("model_type", "dict_type"):
        problem = f"it must be a table of keys and values; got {fault['input']!r}."
    else:
        problem = f"{fault['msg']}; got {fault['input']!r}."
    key = ".".join(map(str, fault["loc"]))
    return f"{path}, {key}: {problem}" if key else f"{path}: {problem}"
