"""What the hosts of macros and of sensors share: the line to stb, and the modules that users import
from `streambuild` or `sqltide`, neither of which has to be installed."""

import json
import os
import re
import sys
import types
from collections.abc import Mapping
from typing import Any, NamedTuple, Optional

Message = dict[str, Any]


class MacroContext(NamedTuple):
    """What a macro receives as its first parameter, if that is called ctx."""

    adapter_name: str
    dialect: str
    target_name: str
    database: str
    schema: None
    virtual_environments: bool
    variables: Mapping[str, Any]


class PipelineNamingContext(NamedTuple):
    """What a pipeline naming macro receives."""

    name: str
    source_name: Optional[str]
    model_names: tuple[str, ...]
    relative_directory: str
    mode: str


def provide(path: str, **names: object) -> None:
    """Makes the names importable from that module of both products."""
    for product in ("streambuild", "sqltide"):
        parts = [product, *path.split(".")]
        for depth in range(1, len(parts) + 1):
            name = ".".join(parts[:depth])
            module = sys.modules.setdefault(name, types.ModuleType(name))
            module.__path__ = []
            if depth > 1:
                setattr(sys.modules[".".join(parts[: depth - 1])], parts[depth - 1], module)
        vars(module).update(names)


def describe(error: BaseException) -> str:
    detail = error.msg if isinstance(error, SyntaxError) else str(error)
    return f"{type(error).__name__}: {detail}" if detail else type(error).__name__


def first_paragraph(docstring: Optional[str]) -> Optional[str]:
    return " ".join((docstring or "").split("\n\n")[0].split()) or None


class Channel:
    """Takes stdin and stdout for lines of JSON. Users' code gets stderr as its stdout and nothing
    as its stdin, so it cannot disturb them."""

    def __init__(self) -> None:
        self.requests, self.replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr

    def send(self, message: Message) -> None:
        text = json.dumps(message, ensure_ascii=False)
        text = re.sub(r"(\\\\)|\\u0000", lambda match: match[1] or "?", text)
        self.replies.write(text.encode(errors="replace") + b"\n")
        self.replies.flush()


provide(
    "compiler.macros.models", MacroContext=MacroContext, PipelineNamingContext=PipelineNamingContext
)
