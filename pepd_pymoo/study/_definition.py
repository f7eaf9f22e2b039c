"""Definitions: settings that come from a TOML file, and refusals that name its file and key."""

import tomllib
from collections.abc import Collection, Iterator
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


class DefinitionError(ValueError):
    """A definition cannot be used. The message gives the file, the key and the cause."""


class Definition(BaseModel):
    """Immutable settings that refuse unknown keys and values of the wrong type."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    _path: Path | None = None

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, table: Any) -> Any:
        # Pydantic would refuse the key too, but without naming the right ones.
        for key in table if isinstance(table, dict) else ():
            check_choice("a key", key, [f.alias or name for name, f in cls.model_fields.items()])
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
def naming(function: object, role: str = "The problem") -> Iterator[None]:
    """Name the user's function or class in any failure."""
    try:
        yield
    except Exception as error:
        raise ValueError(f"{role} {name_of(function)} failed: {_cause(error)}") from error


def describe_error(error: BaseException) -> str:
    """Return an error's type and message, with any notes, on one line."""
    return " ".join([f"{type(error).__name__}: {error}", *getattr(error, "__notes__", ())])


def _cause(error: BaseException) -> str:
    """Likewise, without the two types whose messages speak for themselves."""
    text = describe_error(error)
    return text.partition(": ")[2] if isinstance(error, ValueError | TypeError) else text


def beside_definition(file: Path, info: ValidationInfo) -> Path:
    return ((info.context or {}).get("folder", Path()) / file.expanduser()).absolute()


D = TypeVar("D", bound=Definition)
File = Annotated[Path, Field(strict=False), AfterValidator(beside_definition)]
Listed = BeforeValidator(lambda given: list(given) if isinstance(given, tuple) else given)
Described = PlainSerializer(described, when_used="json")


def one_of(choices: Collection[str]) -> AfterValidator:
    """Return the annotation for a text that must be among `choices`."""

    def check(value: str) -> str:
        check_choice("it", value, choices)
        return value

    return AfterValidator(check)


def imported(value: Any, info: ValidationInfo) -> Any:
    """Return what an import path stands for, and any other value as it is."""
    return import_object(value, beside_definition(Path(), info)) if is_import_path(value) else value


def named_or_own(choices: Collection[str]) -> tuple[BeforeValidator, PlainSerializer]:
    """Return the annotations for one of `choices`, or an object, which a text may import."""

    def find(value: Any, info: ValidationInfo) -> Any:
        found = imported(value, info)
        if found is value and isinstance(value, str | int | float | list | dict):
            check_choice('unless it is "module:name" or "file.py:name", it', value, choices)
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
    if "name" in cls.model_fields:
        table.setdefault("name", path.stem)
    try:
        definition = cls.model_validate(table, context={"folder": path.parent})
    except ValidationError as error:
        faults = (_describe(path, fault) for fault in error.errors())
        raise DefinitionError("\n".join(faults)) from None
    definition._path = path
    return definition


def _describe(path: Path, fault: Any) -> str:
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
