"""Runs a project's macros for stb (see macros.c).

Each request is one line of JSON on stdin, whose "do" names a method of Host, and gets one line
back. A failure is {"error", "hint", "notes": [{"message", "file", "line"}]}.
"""

import ast
import json
import os
import re
import sys
import types
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, NoReturn, Optional

from stb_shim import (
    Channel,
    MacroContext,
    Message,
    PipelineNamingContext,
    describe,
    first_paragraph,
)

SCALARS = (str, int, float, bool, type(None))
SHOWN_FRAMES = 5

# What a call's text is searched for: strings and comments, to be passed over, then '@' and '~'.
MARKS = re.compile(
    r"""'''(?:\\.|[^\\])*?'''|\"\"\"(?:\\.|[^\\])*?\"\"\"|'(?:\\.|[^\\'])*'|"(?:\\.|[^\\"])*"|"""
    r"#[^\n]*|[@~]",
    re.DOTALL,
)


class Macro(NamedTuple):
    name: str
    function: Callable[..., object]
    parameters: list[str]
    file: str
    line: int

    def definition(self) -> Message:
        return {"message": f"'{self.name}' is defined here", "file": self.file, "line": self.line}


class Failure(Exception):
    """A mistake of the user's, as the reply that reports it."""

    def __init__(self, error: str, *notes: Message, hint: Optional[str] = None) -> None:
        self.reply: Message = {"error": error, "notes": notes, "hint": hint}


def frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return types.MappingProxyType({key: frozen(item) for key, item in value.items()})
    return tuple(map(frozen, value)) if isinstance(value, list) else value


def is_plain(value: object) -> bool:
    """Whether a value could have been written as an argument."""
    if isinstance(value, Mapping):
        return all(isinstance(key, SCALARS) and is_plain(item) for key, item in value.items())
    if isinstance(value, (list, tuple)):
        return all(map(is_plain, value))
    return isinstance(value, SCALARS)


def is_annotated(macro: Macro, kind: type) -> bool:
    annotation = getattr(macro.function, "__annotations__", {}).get("ctx")
    if isinstance(annotation, str):
        return annotation.strip("'\"").rpartition(".")[2] == kind.__name__
    return annotation is kind


def parse_call(text: str) -> ast.expr:
    """Parses `@name(...)` as Python, in which each '@' has become the unary operator '~'."""

    def respell(match: re.Match[str]) -> str:
        if match[0] == "~":
            raise Failure("a macro's arguments cannot use the operator '~'")
        return "~" if match[0] == "@" else match[0]

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # such as for the "\d" of a regular expression
            return ast.parse(f"({MARKS.sub(respell, text)})", mode="eval").body
    except (SyntaxError, ValueError) as error:
        detail = error.msg if isinstance(error, SyntaxError) else error
        raise Failure(
            f"the macro's arguments are not valid Python: {detail}",
            hint="pass SQL as a string, in quotes",
        ) from None


def refuse_argument(node: ast.AST) -> NoReturn:
    written = ast.unparse(node).replace("~", "@")
    spelling = {"true": "True", "false": "False", "null": "None"}.get(written.lower())
    raise Failure(
        f"a macro's argument must be a literal or another @macro(...), not {written[:80]}",
        hint=f"write {spelling}" if spelling else "pass SQL as a string, in quotes",
    )


class Host:
    def __init__(self) -> None:
        self.macros: dict[str, Macro] = {}
        self.files: dict[str, str] = {}  # from the absolute path to the one that stb shows
        self.project: Message = {}
        self.contexts: dict[bool, MacroContext] = {}

    def set_up(self, request: Message) -> Message:
        self.project = request
        variables = frozen(request["variables"])
        target, database = request["target"], request["database"]
        for virtual in (False, True):
            self.contexts[virtual] = MacroContext(
                "clickhouse", "clickhouse", target, database, None, virtual, variables
            )
        return {}

    def load(self, request: Message) -> Message:
        file = request["file"]
        path = os.path.join(self.project["root"], file)
        self.files[path] = file
        module = types.ModuleType(f"stb_macros_{len(self.files)}")
        module.__file__ = path
        sys.modules[module.__name__] = module
        try:
            tree = ast.parse(request["text"], path)
            exec(compile(tree, path, "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            frames = list(self.frames(error))
            own_line = error.lineno if isinstance(error, SyntaxError) else None
            line = frames[-1]["line"] if frames else own_line
            problem = f"the macro file does not load: {describe(error)}"
            return {"error": problem, "file": file, "line": line}

        found = {}
        for node in tree.body:
            if not isinstance(node, ast.FunctionDef) or node.name.startswith("_"):
                continue
            function = getattr(module, node.name, None)
            if not callable(function):
                continue
            parameters = [each.arg for each in node.args.posonlyargs + node.args.args]
            self.macros[node.name] = Macro(node.name, function, parameters, file, node.lineno)
            found[node.name] = {
                "name": node.name,
                "description": first_paragraph(ast.get_docstring(node)),
                "file": file,
                "line": node.lineno,
            }
        return {"macros": list(found.values())}

    def call(self, request: Message) -> Message:
        node = parse_call(request["text"])
        result = self.evaluate(node, self.contexts[request["virtual"]])
        return self.as_text(self.macros[re.split(r"[\s(]", request["text"][1:])[0]], result)

    def name_source(self, request: Message) -> Message:
        macro = self.macros[request["macro"]]
        if macro.parameters != ["topic"]:
            raise Failure(
                f"macro '{macro.name}' names sources, so its one parameter must be 'topic'",
                macro.definition(),
            )
        return self.as_text(macro, self.run(macro, [request["topic"]], {}))

    def name_pipeline(self, request: Message) -> Message:
        macro = self.macros[request["macro"]]
        if macro.parameters != ["ctx"] or not is_annotated(macro, PipelineNamingContext):
            raise Failure(
                f"macro '{macro.name}' names pipelines, so its one parameter must be "
                "'ctx: PipelineNamingContext'"
            )
        context = PipelineNamingContext(**frozen(request["context"]))
        return self.as_text(macro, self.run(macro, [context], {}))

    def frames(self, error: BaseException) -> Iterator[Message]:
        """The lines of the project's own files that were running, outermost first."""
        trace = error.__traceback__
        while trace:
            code = trace.tb_frame.f_code
            if code.co_filename in self.files:
                file = self.files[code.co_filename]
                yield {"message": f"in {code.co_name}", "file": file, "line": trace.tb_lineno}
            trace = trace.tb_next

    def run(self, macro: Macro, arguments: list[Any], keywords: Message) -> object:
        try:
            return macro.function(*arguments, **keywords)
        except (Exception, SystemExit) as error:
            frames = list(self.frames(error))[-SHOWN_FRAMES:]
            if frames:
                frames[-1]["message"] = f"raised here, {frames[-1]['message']}"
            problem = f"macro '{macro.name}' failed: {describe(error)}"
            raise Failure(problem, macro.definition(), *frames) from None

    def as_text(self, macro: Macro, result: object) -> Message:
        if not isinstance(result, str):
            kind = "None" if result is None else type(result).__name__
            raise Failure(f"macro '{macro.name}' returned {kind}, not a string", macro.definition())
        if re.search("[\0\ud800-\udfff]", result):
            problem = f"macro '{macro.name}' returned a NUL or an invalid character"
            raise Failure(problem, macro.definition())
        return {"text": result}

    def evaluate(self, node: Optional[ast.expr], context: MacroContext) -> Any:
        if node is None:
            raise Failure("a macro's arguments cannot use ** unpacking")
        if isinstance(node, ast.Constant) and isinstance(node.value, SCALARS):
            return node.value
        if isinstance(node, (ast.List, ast.Tuple)):
            items = [self.evaluate(item, context) for item in node.elts]
            return items if isinstance(node, ast.List) else tuple(items)
        if isinstance(node, ast.Dict):
            keys = [self.evaluate(key, context) for key in node.keys]
            if not all(isinstance(key, SCALARS) for key in keys):
                refuse_argument(node)
            return {key: self.evaluate(item, context) for key, item in zip(keys, node.values)}
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Invert):
            return self.evaluate_call(node.operand, context)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, (ast.UAdd, ast.USub)):
            number = self.evaluate(node.operand, context)
            if type(number) in (int, float):
                return -number if isinstance(node.op, ast.USub) else number
        refuse_argument(node)

    def evaluate_call(self, node: ast.expr, context: MacroContext) -> Any:
        """What follows an '@'."""
        member = node.attr if isinstance(node, ast.Attribute) else None
        call = node.value if isinstance(node, ast.Attribute) else node
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
            refuse_argument(node)
        name = call.func.id
        arguments = [self.evaluate(argument, context) for argument in call.args]
        keywords: Message = {}
        for keyword in call.keywords:
            if keyword.arg is None:
                refuse_argument(keyword)
            if keyword.arg in keywords:
                raise Failure(f"the argument '{keyword.arg}' is given twice")
            if keyword.arg == "ctx":
                raise Failure("'ctx' cannot be passed; stb supplies it")
            keywords[keyword.arg] = self.evaluate(keyword.value, context)

        if name in ("const", "enum"):
            return self.declared(name, arguments + list(keywords.values()), member)
        if member:
            refuse_argument(node)
        if name not in self.macros:
            known = ", ".join(sorted(self.macros))
            raise Failure(f"there is no macro '{name}'", hint=f"the macros are: {known}")
        return self.run_in_sql(self.macros[name], arguments, keywords, context)

    def declared(self, kind: str, arguments: list[Any], member: Optional[str]) -> Any:
        if len(arguments) != 1 or (kind == "enum") != (member is not None):
            raise Failure('write @const("name") or @enum("name").MEMBER')
        name = str(arguments[0])
        declarations = self.project["enums" if member else "constants"]
        if name not in declarations:
            raise Failure(f"there is no {'enum' if member else 'constant'} '{name}'")
        if member and member not in declarations[name]:
            raise Failure(f"enum '{name}' has no member '{member}'")
        # A copy, which the macro is free to change.
        return json.loads(json.dumps(declarations[name][member] if member else declarations[name]))

    def run_in_sql(
        self, macro: Macro, arguments: list[Any], keywords: Message, context: MacroContext
    ) -> object:
        if macro.parameters[:1] == ["ctx"]:
            if not is_annotated(macro, MacroContext):
                raise Failure(
                    f"the parameter 'ctx' of macro '{macro.name}' is not annotated MacroContext",
                    macro.definition(),
                    hint="write 'ctx: MacroContext', from streambuild.compiler.macros.models",
                )
            arguments = [context, *arguments]
        result = self.run(macro, arguments, keywords)
        if not is_plain(result):
            problem = f"macro '{macro.name}' returned {type(result).__name__}, not a string"
            raise Failure(problem, macro.definition())
        return result


def serve() -> None:
    channel, host = Channel(), Host()
    for line in channel.requests:
        request = json.loads(line)
        try:
            reply = getattr(host, request["do"])(request)
        except Failure as failure:
            reply = failure.reply
        except (RecursionError, MemoryError):
            reply = {"error": "the macro's arguments or its result are nested too deeply"}
        channel.send(reply)


if __name__ == "__main__":
    try:
        serve()
    except (KeyboardInterrupt, BrokenPipeError):
        os._exit(130)
    # A thread that a macro left running must not keep stb waiting.
    sys.stderr.flush()
    os._exit(0)
