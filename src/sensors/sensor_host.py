"""Loads a project's providers and sensors, and calls their handlers, for stb (see host.c).

Each request is one line of JSON on stdin, whose "do" names a method of Host, and gets one line
back. Before that line may come {"secrets"}, which gets no answer, and {"step"}, which gets one.
"""

import contextlib
import importlib
import inspect
import json
import os
import queue
import re
import signal
import sys
import threading
import traceback
import types
import typing
from collections.abc import Iterator
from typing import Any, Optional

import stb_providers
import stb_sensors as api
from stb_shim import Channel, Message, describe, first_paragraph

CONTEXT_NAMES = ("ctx", "context", "_ctx")
LONGEST_TEXT = 64 << 10
LONGEST_MS = 1 << 50


class Line:
    """The channel, with a thread that listens to it even while a handler hangs."""

    def __init__(self) -> None:
        self.channel = Channel()
        self.messages: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self.lock = threading.RLock()
        self.is_busy = False
        threading.Thread(target=self.listen, daemon=True).start()

    def listen(self) -> None:
        try:
            for line in self.channel.requests:
                self.messages.put(json.loads(line))
        finally:
            # stb is gone, and with it the timeout. It gave this process a group of its own.
            if self.is_busy:
                os.killpg(0, signal.SIGKILL)
            os._exit(0)

    def send(self, message: Message) -> None:
        with self.lock:
            with contextlib.suppress(OSError, ValueError):
                sys.stdout.flush()
            self.channel.send(message)


class StoredSteps(api.Steps):
    def __init__(self, line: Line) -> None:
        self.line = line
        self.is_over = False

    def ask(self, status: str, key: str, policy: api.StepPolicy, **more: str) -> Optional[str]:
        with self.line.lock:
            if self.is_over:
                raise api.SensorStepError(f"step '{key}' comes after its handler has returned")
            self.line.send({"step": key, "status": status, "policy": policy, **more})
            answer = self.line.messages.get()
        if "refusal" in answer:
            raise api.SensorStepError(answer["refusal"])
        return answer.get("result")

    def begin(self, key: str, policy: api.StepPolicy) -> Optional[str]:
        return self.ask("started", key, policy)

    def succeed(self, key: str, policy: api.StepPolicy, result: str) -> None:
        self.ask("succeeded", key, policy, result=result)

    def fail(self, key: str, policy: api.StepPolicy, error: BaseException) -> None:
        self.ask("failed", key, policy, error=describe(error)[:LONGEST_TEXT])

    def close(self) -> None:
        with self.line.lock:
            self.is_over = True


def milliseconds(seconds: Optional[float]) -> int:
    return min(max(round(seconds * 1000), 1), LONGEST_MS) if seconds else 0


def event_from(kind: type, fields: Message) -> object:
    if kind is api.RunCompleted:
        fields["command"] = api.ObservedCommand(fields["command"])
        return api.RunCompleted(**fields)
    for key in ("status", "previous_status"):
        fields[key] = fields[key] and api.QualityResultStatus(fields[key])
    fields["transition"] = api.AuditTransition(fields["transition"])
    fields["sample_column_names"] = tuple(fields["sample_column_names"])
    fields["sample_rows"] = tuple(map(tuple, fields["sample_rows"]))
    return api.AuditCompleted(**fields)


def outcome_of(result: object) -> Message:
    if isinstance(result, api.SkipReason):
        return {"skip_reason": str(result.reason)[:LONGEST_TEXT]}
    if not isinstance(result, api.PollingSensorResult) or result.cursor is None:
        return {}
    if len(str(result.cursor)) > api.LARGEST_RESULT:
        raise api.SensorError("the cursor is larger than 1 MiB")
    return {"cursor": str(result.cursor)}


def members(module: types.ModuleType) -> list[Any]:
    """Each once, even if it has two names."""
    return list({id(value): value for value in vars(module).values()}.values())


def line_of(thing: Any) -> int:
    try:
        return inspect.getsourcelines(thing)[1]
    except (OSError, TypeError):
        return 1


def settings_of(sensor: api.Declaration) -> Message:
    settings: Message = {
        "name": sensor.name,
        "description": first_paragraph(inspect.getdoc(sensor.function)),
        "line": line_of(sensor.function),
        "default_status": sensor.default_status,
        "max_attempts": min(sensor.retry_policy.max_attempts, 1 << 31),
        "backoff_ms": milliseconds(sensor.retry_policy.backoff_seconds),
        "timeout_ms": milliseconds(sensor.timeout_seconds),
    }
    if isinstance(sensor, api.PollingSensor):
        settings["interval_ms"] = milliseconds(sensor.minimum_interval_seconds)
    if isinstance(sensor, api.EventSensor):
        settings["on"] = sensor.event_type.__name__
        settings["maximum_age_ms"] = milliseconds(sensor.maximum_event_age_seconds)
        for key, names in (("targets", sensor.targets), ("triggers", sensor.triggers)):
            settings[key] = None if names is None else sorted(names)
    return settings


class Host:
    def __init__(self, line: Line) -> None:
        self.line = line
        self.root = ""
        self.providers: dict[str, Any] = {}
        self.obstacles: dict[str, str] = {}  # by provider: why it cannot be constructed
        self.sensors: dict[str, api.Declaration] = {}

    def load_providers(self, request: Message) -> Message:
        return self.load(request, request["file"].removesuffix(".py").replace("/", "."))

    def load_sensors(self, request: Message) -> Message:
        return self.load(request, "stb_" + re.sub(r"\W", "_", request["file"]))

    def load(self, request: Message, name: str) -> Message:
        """{"error", "line", "hint"}, or what the file declares."""
        self.root = request["root"]
        path = os.path.join(self.root, request["file"])
        is_provider = request["do"] == "load_providers"
        try:
            with self.project_first():
                self.add_package(name.rpartition(".")[0])
                # Another provider may have imported it, and there must be one of each class.
                module = sys.modules.get(name) if is_provider else None
                module = module or self.execute(name, path, request["text"])
            if is_provider:
                return {"providers": list(self.find_providers(module))}
            return {"sensors": list(self.find_sensors(module, request["lacks_providers"]))}
        except BaseException as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == path]
            missing = (error.name or "") if isinstance(error, ImportError) else ""
            # A file may construct a provider itself, and pydantic's errors quote the values.
            is_invalid = type(error).__name__ == "ValidationError" and hasattr(error, "errors")
            text = stb_providers.explain(object, error) if is_invalid else describe(error)
            return {
                "error": text[:LONGEST_TEXT],
                "line": lines[-1] if lines else getattr(error, "lineno", None),
                "hint": stb_providers.PYDANTIC_HINT if missing.startswith("pydantic") else None,
            }

    @contextlib.contextmanager
    def project_first(self) -> Iterator[None]:
        """Afterwards it is last, for a handler that imports as it runs."""
        sys.path.insert(0, self.root)
        try:
            yield
        finally:
            sys.path[:] = [*(folder for folder in sys.path if folder != self.root), self.root]

    def add_package(self, name: str) -> None:
        """An installed package of that name would win over a folder without __init__.py."""
        if not name or name in sys.modules:
            return
        self.add_package(name.rpartition(".")[0])
        folder = os.path.join(self.root, *name.split("."))
        if os.path.exists(os.path.join(folder, "__init__.py")):
            importlib.import_module(name)
        else:
            self.execute(name, folder, "").__path__ = [folder]

    def execute(self, name: str, path: str, text: str) -> types.ModuleType:
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = path
        try:
            exec(compile(text, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        package, _, own_name = name.rpartition(".")
        if package:
            setattr(sys.modules[package], own_name, module)
        return module

    def find_providers(self, module: types.ModuleType) -> Iterator[Message]:
        for provider in filter(stb_providers.is_provider, members(module)):
            if provider.__module__ != module.__name__ or inspect.isabstract(provider):
                continue
            name = str(provider.name())
            if self.providers.setdefault(name, provider) is provider:
                try:
                    self.construct(name)
                except api.SensorError as error:
                    self.obstacles[name] = str(error)
            yield {"name": name, "line": line_of(provider), "obstacle": self.obstacles.get(name)}

    def construct(self, name: str) -> Any:
        try:
            provider = self.providers[name]()
        except Exception as error:
            reason = stb_providers.explain(self.providers[name], error)
            raise api.SensorError(f"provider '{name}' cannot be used: {reason}") from None
        self.line.send({"secrets": stb_providers.secrets_of(provider)})
        return provider

    def find_sensors(self, module: types.ModuleType, lacks_providers: bool) -> Iterator[Message]:
        for sensor in members(module):
            if not isinstance(sensor, api.Declaration):
                continue
            if sensor.function.__module__ != module.__name__:
                continue
            self.sensors.setdefault(sensor.name, sensor)
            found = settings_of(sensor)
            try:
                asked = list(filter(None, self.arguments(sensor, lacks_providers).values()))
                found["providers"] = asked
                found["obstacle"] = next(filter(None, map(self.obstacles.get, asked)), None)
            except api.SensorError as error:
                found["mistake"] = str(error)
            yield found

    def arguments(
        self, sensor: api.Declaration, lacks_providers: bool = False
    ) -> dict[str, Optional[str]]:
        """By parameter: the name of its provider, or None for the context. While a provider's file
        is broken, an unknown name may be that provider's, and so does not get the context."""
        try:
            annotations = typing.get_type_hints(sensor.function)
        except Exception:
            annotations = {}
        given: dict[str, Optional[str]] = {}
        for name, parameter in inspect.signature(sensor.function).parameters.items():
            wanted = (
                annotations.get(name) if stb_providers.is_provider(annotations.get(name)) else None
            )
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            if parameter.kind is parameter.POSITIONAL_ONLY:
                raise api.SensorError(f"its parameter '{name}' cannot be passed by keyword")
            if name in CONTEXT_NAMES:
                given[name] = None
            elif name in self.providers:
                if wanted and not issubclass(self.providers[name], wanted):
                    raise api.SensorError(f"provider '{name}' is not a {wanted.__name__}")
                given[name] = name
            elif wanted:
                raise api.SensorError(
                    f"there is no provider '{name}'; {wanted.__name__} is called '{wanted.name()}'"
                )
            elif parameter.default is parameter.empty:
                if lacks_providers or None in given.values():
                    raise api.SensorError(f"there is no provider '{name}'")
                given[name] = None
        return given

    def tick(self, request: Message) -> Message:
        """{"error"}, {"skip_reason"}, {"cursor"}, or none of them."""
        sensor, steps = self.sensors[request["sensor"]], StoredSteps(self.line)
        ready: list[Any] = []
        failures: list[BaseException] = []
        outcome: Message = {}
        try:
            outcome = outcome_of(self.call(sensor, self.context(sensor, request, steps), ready))
        except BaseException as error:
            failures.append(error)
        for provider in reversed(ready):
            try:
                provider.teardown()
            except BaseException as error:
                failures.append(error)
        steps.close()
        if not failures:
            return outcome
        self.print_place(failures[0])
        return {"error": describe(failures[0])[:LONGEST_TEXT]}

    def context(self, sensor: api.Declaration, request: Message, steps: StoredSteps) -> object:
        if isinstance(sensor, api.EventSensor):
            event = event_from(sensor.event_type, request["event"])
            return api.EventSensorContext(event=event, target=request["target"], steps=steps)
        return api.PollingSensorContext(
            request["cursor"], request["last_success_at"], request["target"]
        )

    def call(self, sensor: api.Declaration, context: object, ready: list[Any]) -> object:
        """Adds to `ready` each provider whose setup has finished."""
        keywords: Message = {}
        for parameter, provider in self.arguments(sensor).items():
            keywords[parameter] = self.construct(provider) if provider else context
            if provider:
                keywords[parameter].setup(context)
                ready.append(keywords[parameter])
        result = sensor.function(**keywords)
        if inspect.iscoroutine(result):
            return importlib.import_module("asyncio").run(result)
        return result

    def print_place(self, error: BaseException) -> None:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename.startswith(self.root + os.sep)]
        for frame in own[-1:]:
            file = os.path.relpath(frame.filename, self.root)
            os.write(2, os.fsencode(f"{type(error).__name__} at {file}:{frame.lineno}\n"))


def serve() -> None:
    sys.dont_write_bytecode = True
    line = Line()
    host = Host(line)
    while True:
        request = line.messages.get()
        line.is_busy = True
        reply = getattr(host, request["do"])(request)
        line.is_busy = False
        line.send(reply)


if __name__ == "__main__":
    try:
        serve()
    except BrokenPipeError:
        pass
    except BaseException:
        traceback.print_exc()
    # A thread that a handler left running must not keep the process alive.
    os._exit(1)
