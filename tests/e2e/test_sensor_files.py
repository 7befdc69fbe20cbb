"""Loading sensors and providers, as `stb check` does."""

import json

import pytest
from rig.sensors import ENABLED, use_bare_python
from rig.waiting import wait_until

IMPORTS = "from streambuild.events import *\nfrom streambuild.sensors import *\n"
PROVIDER = "from sqltide.providers import Provider\n"
POLL = "@polling_sensor(minimum_interval_seconds=1)\n"

# The file, its text with ¦ on the line that is reported, the code, and words of the finding.
# fmt: off
MISTAKES = [
    ("sensors/syntax.py", "x = 1\n¦def (", 310, "SyntaxError"),
    ("sensors/raises.py", "def f():\n    ¦1 / 0\nf()", 310, "ZeroDivisionError: division by zero"),
    ("sensors/ends.py", "¦import os\nos._exit(3)", 310, "ended with status 3"),
    ("sensors/bare.py", IMPORTS + "¦@event_sensor\ndef f(): pass", 310, "on=AuditCompleted"),
    ("sensors/on.py", IMPORTS + "¦@event_sensor(on=str)\ndef f(): pass", 310, "on=RunCompleted"),
    ("sensors/zero.py", IMPORTS + "¦polling_sensor(minimum_interval_seconds=0)", 310, "above 0"),
    ("sensors/status.py", IMPORTS + "¦event_sensor(on=RunCompleted, default_status='on')", 310,
     "'running' or 'stopped'"),
    ("sensors/policy.py", IMPORTS + "¦SensorRetryPolicy(0)", 310, "max_attempts"),
    ("sensors/twin.py", f"{IMPORTS}¦{POLL}def good(): pass", 16, "name of another sensor"),
    ("sensors/model.py", f"{IMPORTS}¦{POLL}def events(): pass", 16, "name of a model"),
    ("sensors/extra.py", f"{IMPORTS}¦{POLL}def extra(ctx, mail): pass", 311, "no provider 'mail'"),
    ("sensors/typed.py", f"{IMPORTS}from providers.chat import HTTPApi\n¦{POLL}"
     "def typed(api: HTTPApi): pass", 311, "is called 'h_t_t_p_api'"),
    ("providers/twin.py", PROVIDER + "¦class Twin(Provider):\n  provider_name = 'h_t_t_p_api'", 16,
     "two providers"),
    ("providers/ctx.py", PROVIDER + "¦class Ctx(Provider): pass", 17, "stands for the context"),
    ("providers/unset.py", PROVIDER + "¦class Unset(Provider):\n  token: str\n  port: int\n"
     "  model_config = {'env_prefix': 'U_'}", 312, "U_TOKEN is not set, U_PORT is not valid"),
    ("providers/dotenv.py", PROVIDER + "¦class E(Provider):\n  model_config = {'env_file': '.env'}",
     310, "STB_PYTHON"),
]
# fmt: on

# What a user's own unit tests rely on. It runs as the file is imported.
PROMISES = f"""{IMPORTS}
import sqltide.events.models, streambuild.compiler.macros.models, sqltide.sensors.types
from streambuild.sensors.exceptions import SensorError, SensorStepError
from streambuild.executor.auditing.types import QualityResultStatus
from providers.chat import HTTPApi
from helpers.words import GREETING

assert sqltide.events.models.AuditCompleted is AuditCompleted
assert issubclass(SensorError, ValueError)
assert f"{{ObservedCommand.RESET_TARGET}} {{QualityResultStatus.ERROR!s}}" == "reset target error"
api = HTTPApi()
assert (api.rooms, api.loud, api.delay, api.extra) == (["a"], True, 0.5, None)

@event_sensor(on=RunCompleted, targets="dev")
def good(ctx: EventSensorContext[RunCompleted], h_t_t_p_api: HTTPApi):
    return [ctx.step("k", lambda: (1, 2)), ctx.step("k", lambda: 1 / 0)]

assert good(EventSensorContext(event=None), api) == [(1, 2), [1, 2]]
assert (good.default_status, good.targets, good.timeout_seconds) == ("stopped", {{"dev"}}, 60)
print(GREETING, api.token)
"""

CHAT = f"""{PROVIDER}from typing import Optional
class HTTPApi(Provider):
    token: str
    rooms: list[str]
    loud: bool = False
    delay: float = 0.5
    extra: Optional[int] = None
"""
VARIABLES = {"Token": "hunter22", "ROOMS": '["a"]', "loud": "yes", "U_PORT": "sesame"}


@pytest.fixture
def written(site, tmp_path, monkeypatch):
    use_bare_python(tmp_path, monkeypatch)
    site.configure(ENABLED)
    site.adopted_project()
    site.write("providers/chat.py", b"\xef\xbb\xbf" + CHAT.replace("\n", "\r\n").encode())
    site.write("helpers/words.py", "GREETING = 'hello'")
    site.write("sensors/good.py", PROMISES)
    for skipped in ("sensors/_draft.py", "sensors/_old/one.py", "providers/_draft.py"):
        site.write(skipped, "1 / 0")
    return site


def test_each_mistake_is_found_at_its_line_and_hides_no_other(written):
    for path, text, _, _ in MISTAKES:
        written.write(path, text.replace("¦", ""))
    result = written.run("check", "--json", env=VARIABLES, code=1)
    found = {each["file"]: each for each in json.loads(result.stdout)["diagnostics"]}
    assert set(found) == {path for path, *_ in MISTAKES}
    for path, text, code, words in MISTAKES:
        finding, line = found[path], text.split("¦")[0].count("\n") + 1
        assert (finding["line"], finding["code"]) == (line, f"STB-DISCOVERY-{code:03}"), finding
        assert words in f"{finding['message']} {finding['hint']}"
    assert "hello ***" in result.stderr
    assert not any(secret in result.stdout + result.stderr for secret in ("hunter22", "sesame"))
    assert list(written.root.rglob("__pycache__")) == []


def test_only_check_and_dev_need_python_and_only_an_enabled_target_the_variables(written):
    nowhere = {"STB_PYTHON": str(written.root / "nothing")}
    assert written.run("compile", env=nowhere).stderr == ""
    assert written.run("check", env=nowhere, code=1).stderr.count("cannot start") == 1

    written.write("sensors/good.py", "")
    assert "error: provider 'h_t_t_p_api'" in written.run("check", code=1).stderr
    written.configure()
    assert "TOKEN is not set" in written.run("check").stderr


def test_dev_says_that_sensors_which_are_not_enabled_do_not_run(site, serve):
    site.adopted_project()
    site.write("sensors/good.py", f"{IMPORTS}{POLL}def good(): pass")
    dev = serve(site)
    wait_until(lambda: "The sensors do not run" in "".join(dev.log), "it says so")
