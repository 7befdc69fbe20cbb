"""`streambuild.providers.Provider`: settings from the environment that a handler asks for by name.

Its base is pydantic's BaseSettings where that is installed, and otherwise PlainSettings.
"""

import abc
import copy
import functools
import importlib
import json
import os
import re
import types
import typing
import urllib.parse
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal, Optional, Union

from stb_shim import Message, provide

PYDANTIC_HINT = (
    "install pydantic-settings for the interpreter, or name one that has it in STB_PYTHON"
)
SHORTEST_SECRET = 4
TRUTHS = dict.fromkeys(("1", "true", "t", "yes", "y", "on"), True)
TRUTHS.update(dict.fromkeys(("0", "false", "f", "no", "n", "off"), False))
UNIONS = (Union, getattr(types, "UnionType", Union))


class BadSettings(ValueError):
    """Has the `errors` of pydantic's ValidationError."""

    def __init__(self, faults: list[Message]) -> None:
        super().__init__(", ".join(f"{each['loc'][0]} is {each['type']}" for each in faults))
        self.faults = faults

    def errors(self) -> list[Message]:
        return self.faults


def convert(text: str, annotation: Any) -> object:
    """Raises ValueError, KeyError or TypeError if the text is no such value."""
    kind, choices = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if kind in UNIONS:
        first = next(choice for choice in choices if choice is not type(None))
        return text if str in choices else convert(text, first)
    if kind is Literal:
        return {str(choice): choice for choice in choices}[text]
    if kind is bool:
        return TRUTHS[text.strip().lower()]
    if kind in (list, tuple, set, frozenset, dict):
        value = json.loads(text)
        if not isinstance(value, dict if kind is dict else list):
            raise TypeError
        return kind(value)
    return text if kind is Any else kind(text)


def fields_of(settings: type) -> dict[str, Any]:
    return {
        name: annotation
        for name, annotation in typing.get_type_hints(settings).items()
        if not name.startswith("_")
        and name not in ("model_config", "provider_name")
        and (typing.get_origin(annotation) or annotation) is not ClassVar
    }


def prefix_of(settings: type) -> str:
    configs = (vars(base).get("model_config", {}) for base in settings.__mro__)
    return next((str(each["env_prefix"]) for each in configs if "env_prefix" in each), "")


class PlainSettings(metaclass=abc.ABCMeta):  # noqa: B024
    """Annotated fields, each read from the variable of its name, in any case."""

    model_config: ClassVar[Message] = {}

    def __init_subclass__(cls) -> None:
        for key in sorted(
            set(cls.model_config) - {"env_prefix", "extra", "arbitrary_types_allowed"}
        ):
            raise ModuleNotFoundError(f"'{key}' needs pydantic-settings", name="pydantic_settings")

    def __init__(self, **given: object) -> None:
        variables = {name.lower(): text for name, text in os.environ.items()}
        fields = fields_of(type(self))
        faults = [{"loc": [name], "type": "unknown"} for name in given if name not in fields]
        for name, annotation in fields.items():
            text = variables.get((prefix_of(type(self)) + name).lower())
            try:
                if name in given or text is None:
                    value = given[name] if name in given else copy.copy(getattr(self, name))
                else:
                    value = convert(text, annotation)
                setattr(self, name, value)
            except (AttributeError, ArithmeticError, KeyError, TypeError, ValueError):
                faults.append({"loc": [name], "type": "missing" if text is None else "invalid"})
        if faults:
            raise BadSettings(faults)

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_") and name not in fields_of(type(self)):
            raise ValueError(f'"{type(self).__name__}" object has no field "{name}"')
        super().__setattr__(name, value)


@functools.cache
def provider_base() -> Any:
    """Made on demand, since importing pydantic takes longer than all the rest."""
    try:
        settings = importlib.import_module("pydantic_settings").BaseSettings
    except ImportError:
        settings = PlainSettings

    class Provider(settings):  # type: ignore[misc, valid-type]
        model_config = {"extra": "forbid", "arbitrary_types_allowed": True}
        provider_name: ClassVar[Optional[str]] = None

        @classmethod
        def name(cls) -> str:
            return cls.provider_name or re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()

        def setup(self, ctx: object) -> None:
            """Called before a handler that asks for this provider."""

        def teardown(self) -> None:
            """Called after it, however it ended."""

    return Provider


def is_provider(value: object) -> bool:
    is_in_use = provider_base.cache_info().currsize > 0
    return is_in_use and isinstance(value, type) and provider_base() in value.__mro__[1:]


def explain(provider: type, error: BaseException) -> str:
    """Why the provider could not be constructed. An error's own text may quote a value."""
    faults = []
    for fault in getattr(error, "errors", list)():
        field = str(fault["loc"][0]) if fault["loc"] else ""
        is_alias = field not in getattr(provider, "model_fields", [field])
        variable = (field if is_alias else prefix_of(provider) + field).upper()
        state = "not set" if fault["type"] == "missing" else "not valid"
        faults.append(f"{variable} is {state}" if field else "its settings are not valid")
    if unparsed := re.match(r'error parsing value for field "(\w+)"', str(error)):
        faults.append(f"{(prefix_of(provider) + unparsed[1]).upper()} is not valid")
    return ", ".join(dict.fromkeys(faults)) or f"constructing it raised {type(error).__name__}"


def texts_in(value: Any) -> Iterator[str]:
    if hasattr(value, "get_secret_value"):
        yield from texts_in(value.get_secret_value())
    elif isinstance(value, bytes):
        yield value.decode(errors="replace")
    elif isinstance(value, Mapping):
        yield from texts_in(list(value.values()))
    elif isinstance(value, (list, tuple, set, frozenset)):
        for item in value:
            yield from texts_in(item)
    elif hasattr(type(value), "model_fields"):
        yield from texts_in(vars(value))
    elif isinstance(value, str) or "://" in str(value):
        yield str(value)


def spellings(text: str) -> list[str]:
    """The ways in which a value turns up in an error: whole, escaped, or as a part of a URL,
    which urllib decodes before it complains of it."""
    found = [text, repr(text)[1:-1], *text.splitlines()]
    try:
        url = urllib.parse.urlsplit(text)
    except ValueError:
        return found
    parts = [url.password or "", url.path, url.query] if url.netloc else []
    return [*found, *parts, *map(urllib.parse.unquote, parts)]


def secrets_of(provider: object) -> list[str]:
    """Its texts, but for plain defaults, which stand in the file for all to read."""
    fields = getattr(type(provider), "model_fields", None)
    secrets = []
    for name, value in vars(provider).items():
        holder, key = (fields.get(name), "default") if fields else (type(provider), name)
        if hasattr(value, "get_secret_value") or value != getattr(holder, key, None):
            secrets += [each for text in texts_in(value) for each in spellings(text)]
    return [secret for secret in secrets if len(secret.strip()) >= SHORTEST_SECRET]


def find_provider(name: str) -> Any:
    if name != "Provider":
        raise AttributeError(name)
    return provider_base()


provide("providers", __getattr__=find_provider, __all__=["Provider"])
