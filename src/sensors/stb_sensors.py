"""What a sensor's file imports from `streambuild.sensors` and `streambuild.events`."""

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Any, Generic, Optional, TypeVar, Union

from stb_shim import provide

Handler = Callable[..., Any]
LARGEST_RESULT = 1 << 20


class SensorError(ValueError):
    """A sensor is declared wrongly."""


class SensorStepError(RuntimeError):
    """A step may not run, or its result cannot be stored."""


class Word(str, Enum):
    """The StrEnum of Python 3.11."""

    def __str__(self) -> str:
        return str(self.value)

    def __format__(self, form: str) -> str:
        return format(str(self), form)


class DefaultSensorStatus(Word):
    RUNNING = "running"
    STOPPED = "stopped"


class StepPolicy(Word):
    AT_LEAST_ONCE = "at_least_once"
    AT_MOST_ONCE = "at_most_once"


class AuditTransition(Word):
    NEW_FAILURE = "new_failure"
    STILL_FAILING = "still_failing"
    RECOVERED = "recovered"
    STILL_PASSING = "still_passing"


class ObservedCommand(Word):
    AUDIT = "audit"
    TEST = "test"
    BUILD = "build"
    DEPLOYMENT_PROMOTE = "deployment promote"
    JANITOR = "janitor"
    DESTROY_PIPELINES = "destroy pipelines"
    RESET_TARGET = "reset target"


class QualityResultStatus(Word):
    PASSED = "passed"
    WARNING = "warning"
    FAILED = "failed"
    ERROR = "error"
    DEFERRED = "deferred"


@dataclass(frozen=True)
class AuditCompleted:
    id: str
    audit_name: str
    status: QualityResultStatus
    previous_status: Optional[QualityResultStatus]
    transition: AuditTransition
    severity: Optional[str]
    failure_count: int
    target: str
    trigger: str
    completed_at: str
    binding_key: str
    invocation_id: str
    scheduled_for: Optional[str]
    error_message: Optional[str]
    sample_column_names: tuple[str, ...] = ()
    sample_rows: tuple[tuple[Any, ...], ...] = ()


@dataclass(frozen=True)
class RunCompleted:
    id: str
    command: ObservedCommand
    mode: Optional[str]
    outcome: str
    exit_code: int
    target: str
    deployment_id: Optional[str]
    selected_node_count: int
    error_message: Optional[str]
    completed_at: str

    @property
    def invocation_id(self) -> str:
        return self.id


SensorEvent = Union[AuditCompleted, RunCompleted]
Event = TypeVar("Event")


def is_number(value: object) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool) and math.isfinite(value)


@dataclass(frozen=True)
class SensorRetryPolicy:
    max_attempts: int = 1
    backoff_seconds: float = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.max_attempts, int) or self.max_attempts < 1:
            raise SensorError("max_attempts must be a whole number, at least 1")
        if not is_number(self.backoff_seconds) or self.backoff_seconds < 0:
            raise SensorError("backoff_seconds must be a number, at least 0")


@dataclass(frozen=True)
class SkipReason:
    reason: str


@dataclass(frozen=True)
class PollingSensorResult:
    cursor: Optional[str] = None


class Steps:
    """Keeps the steps of a context that was built by hand. The host's go to stb instead."""

    def __init__(self) -> None:
        self.results: dict[str, str] = {}
        self.marks: set[str] = set()

    def begin(self, key: str, policy: StepPolicy) -> Optional[str]:
        """The stored result as JSON, or None if the step is to run."""
        if key not in self.results and policy is StepPolicy.AT_MOST_ONCE:
            if key in self.marks:
                raise SensorStepError(f"step '{key}' runs at most once, and has been tried")
            self.marks.add(key)
        return self.results.get(key)

    def succeed(self, key: str, policy: StepPolicy, result: str) -> None:
        self.results[key] = result

    def fail(self, key: str, policy: StepPolicy, error: BaseException) -> None:
        """The mark is enough to refuse another try."""


def encode_result(key: str, value: object) -> str:
    try:
        text = json.dumps(value)
    except (TypeError, ValueError) as error:
        raise SensorStepError(f"the result of step '{key}' is not JSON: {error}") from None
    if len(text) > LARGEST_RESULT:
        raise SensorStepError(f"the result of step '{key}' is larger than 1 MiB")
    return text


class EventSensorContext(Generic[Event]):
    def __init__(self, *, event: Event, target: str = "", steps: Optional[Steps] = None) -> None:
        self._event, self._target, self._steps = event, target, steps or Steps()

    @property
    def event(self) -> Event:
        return self._event

    @property
    def target(self) -> str:
        return self._target

    def step(
        self, key: str, fn: Callable[[], Any], policy: StepPolicy = StepPolicy.AT_LEAST_ONCE
    ) -> Any:
        """Calls `fn`, unless it has succeeded under this key for this event."""
        key, policy = str(key), StepPolicy(policy)
        stored = self._steps.begin(key, policy)
        if stored is not None:
            return json.loads(stored)
        try:
            value = fn()
            result = encode_result(key, value)
        except Exception as error:
            self._steps.fail(key, policy, error)
            raise
        self._steps.succeed(key, policy, result)
        return value


@dataclass(frozen=True)
class PollingSensorContext:
    cursor: Optional[str] = None
    last_success_at: Optional[str] = None
    target: str = ""


@dataclass(frozen=True, eq=False)
class Declaration:
    """What a decorator makes of a function. Calling it calls the function."""

    function: Handler
    name: str
    default_status: DefaultSensorStatus
    retry_policy: SensorRetryPolicy
    timeout_seconds: float

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)


@dataclass(frozen=True, eq=False)
class EventSensor(Declaration):
    event_type: type
    targets: Optional[frozenset[str]]
    triggers: Optional[frozenset[str]]
    maximum_event_age_seconds: Optional[float]


@dataclass(frozen=True, eq=False)
class PollingSensor(Declaration):
    minimum_interval_seconds: float


def above_zero(keyword: str, value: Any) -> Any:
    if not is_number(value) or value <= 0:
        raise SensorError(f"{keyword} must be a number above 0")
    return value


def names(given: Optional[Iterable[str]]) -> Optional[frozenset[str]]:
    if given is None:
        return None
    return frozenset(map(str, [given] if isinstance(given, str) else given))


def declarer(
    kind: type,
    name: Optional[str],
    status: str,
    policy: Optional[SensorRetryPolicy],
    timeout: float,
    *own: object,
) -> Callable[[Handler], Any]:
    if name is not None and not (isinstance(name, str) and name.strip()):
        raise SensorError("name must be text that is not empty")
    if status not in list(DefaultSensorStatus):
        raise SensorError("default_status must be 'running' or 'stopped'")
    if policy is not None and not isinstance(policy, SensorRetryPolicy):
        raise SensorError("retry_policy must be a SensorRetryPolicy")
    above_zero("timeout_seconds", timeout)
    shared = (DefaultSensorStatus(status), policy or SensorRetryPolicy(), timeout)
    return lambda function: kind(function, name or function.__name__, *shared, *own)


def event_sensor(
    *bare: object,
    on: Optional[type] = None,
    name: Optional[str] = None,
    targets: Optional[Iterable[str]] = None,
    triggers: Optional[Iterable[str]] = None,
    maximum_event_age_seconds: Optional[float] = None,
    default_status: str = DefaultSensorStatus.STOPPED,
    retry_policy: Optional[SensorRetryPolicy] = None,
    timeout_seconds: float = 60,
) -> Callable[[Handler], EventSensor]:
    if bare or on not in (AuditCompleted, RunCompleted):
        raise SensorError("write @event_sensor(on=AuditCompleted) or (on=RunCompleted)")
    if maximum_event_age_seconds is not None:
        above_zero("maximum_event_age_seconds", maximum_event_age_seconds)
    own = (on, names(targets), names(triggers), maximum_event_age_seconds)
    return declarer(EventSensor, name, default_status, retry_policy, timeout_seconds, *own)


def polling_sensor(
    *bare: object,
    minimum_interval_seconds: Optional[float] = None,
    name: Optional[str] = None,
    default_status: str = DefaultSensorStatus.STOPPED,
    retry_policy: Optional[SensorRetryPolicy] = None,
    timeout_seconds: float = 60,
) -> Callable[[Handler], PollingSensor]:
    if bare or minimum_interval_seconds is None:
        raise SensorError("write @polling_sensor(minimum_interval_seconds=...)")
    interval = above_zero("minimum_interval_seconds", minimum_interval_seconds)
    return declarer(PollingSensor, name, default_status, retry_policy, timeout_seconds, interval)


def provide_package(package: str, *members: Any, **more: object) -> None:
    for module in (package, f"{package}.models", f"{package}.types"):
        provide(module, **{member.__name__: member for member in members}, **more)


provide_package(
    "sensors",
    event_sensor,
    polling_sensor,
    EventSensorContext,
    PollingSensorContext,
    PollingSensorResult,
    SensorRetryPolicy,
    SkipReason,
    DefaultSensorStatus,
    StepPolicy,
)
provide_package(
    "events",
    AuditCompleted,
    RunCompleted,
    AuditTransition,
    ObservedCommand,
    SensorEvent=SensorEvent,
)
provide("sensors.exceptions", SensorError=SensorError, SensorStepError=SensorStepError)
provide("executor.auditing.types", QualityResultStatus=QualityResultStatus)
