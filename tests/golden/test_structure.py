"""What includes alone would not show: what the planner calls, and what the compiler refuses."""

import graphlib
import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("STB_BUILD", REPOSITORY / "build" / "release")).resolve()
PURE = ("schema/", "resource/", "compile/", "catalog/", "workflow/", "plan/")
WITHOUT_RINGS = ("schema/", "resource/", "catalog/", "workflow/", "plan/")
# All that pure code may take from the C library, Jansson and OpenSSL. stderr is for bugs, and
# the parser jumps out of a mistake.
ALLOWED = re.compile(
    r"""(__)?(mem(mem|chr|cmp|cpy|move|set)|str(n?(case)?cmp|r?chr|c?spn|len|n?cpy|pbrk|(case)?str|to(ll?|ull|l?d))
    |v?snprintf|qsort|bsearch|fabs|floor|fmax|fmin|to(lower|upper)|timegm|gmtime_r|strftime
    |malloc|calloc|free|abort|_Exit|stderr|v?fprintf|fput[cs]|fwrite)(_chk)?
    |__(ctype_|errno_|stack_chk|isoc\d+_strto|asan_|ubsan_|start_asan|stop_asan).*|_GLOBAL_OFFSET_TABLE_
    |_?(sig)?(set|long)jmp|__longjmp_chk|json_.*|EVP_.*|SHA256""",
    re.VERBOSE,
)


@pytest.fixture(scope="module")
def files():
    """For each source file, the symbols that it defines by their kind, and those that it uses."""
    found = {}
    for source in (REPOSITORY / "src").rglob("*.c"):
        name = str(source.relative_to(REPOSITORY / "src"))
        compiled = BUILD / "CMakeFiles/stb_core.dir/src" / f"{name}.o"
        if name == "cli/main.c":
            continue
        listing = subprocess.run(
            ["nm", "-gP", compiled], capture_output=True, text=True, check=True
        )
        symbols = dict(line.split()[:2] for line in listing.stdout.splitlines())
        found[name] = (
            {symbol: kind for symbol, kind in symbols.items() if kind != "U"},
            {symbol for symbol, kind in symbols.items() if kind == "U"},
        )
    return found


def reached_from(symbols, folder):
    """What those functions need from outside stb, and for each, a function that asks for it.

    The linker keeps only the code that they can reach, and is given no library to go with it."""
    (folder / "roots").write_text("".join(f"--undefined={symbol}\n" for symbol in symbols))
    # A sanitizer's constructors mention every table in their file, whether or not it is reached.
    (folder / "script").write_text("SECTIONS { /DISCARD/ : { *(.init_array* .fini_array*) } }")
    command = ["ld", "--gc-sections", f"--entry={symbols[0]}", f"@{folder / 'roots'}"]
    command += ["--script", folder / "script"]
    command += [BUILD / "libstb_core.a", "-o", folder / "linked"]
    result = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"LC_ALL": "C"}
    )
    reached, caller = {}, None
    for within, needed in re.findall(
        r"in function `(.*)'|undefined reference to `(.*)'", result.stderr
    ):
        caller = within or caller
        if needed:
            reached[needed] = caller
    return reached


def test_planning_touches_no_network_clock_file_or_environment(files, tmp_path):
    pure = {name: defined for name, (defined, _) in files.items() if name.startswith(PURE)}
    assert {name.split("/")[0] + "/" for name in pure} == set(PURE)
    reached = reached_from([symbol for defined in pure.values() for symbol in defined], tmp_path)
    assert "json_loads" in reached
    assert {symbol: by for symbol, by in reached.items() if not ALLOWED.fullmatch(symbol)} == {}


def test_that_check_sees_what_the_loader_reads(tmp_path):
    assert "getenv" in reached_from(["sources_load"], tmp_path)
    assert not ALLOWED.fullmatch("getenv")


def test_the_planners_files_do_not_call_each_other_in_a_ring(files):
    """A table of functions, such as a Cutover, is data, and is the one way to call upward."""
    inside = {name: symbols for name, symbols in files.items() if name.startswith(WITHOUT_RINGS)}
    homes = {s: name for name, (defined, _) in inside.items() for s in defined if defined[s] == "T"}
    calls = {name: {homes[s] for s in used if s in homes} for name, (_, used) in inside.items()}
    assert "plan/assemble.c" in calls["plan/planner.c"]
    graphlib.TopologicalSorter(calls).prepare()


LINUX_ONLY = re.compile(
    r"""["]/(proc|sys)/|<(linux/\w+|malloc|sys/(prctl|inotify|epoll|\w+fd|random|sendfile))\.h>
    |\b(__linux__|prctl|syscall|pipe2|dup3|accept4|ppoll|getrandom|close_range|renameat2|execvpe
    |(inotify|epoll|memfd|pidfd|timerfd|sched)_(?!yield)\w+|eventfd|signalfd|sigtimedwait|mremap
    |mallopt|malloc_trim|strchrnul|memrchr|secure_getenv|pthread_condattr_setclock|st_[acm]tim
    |SOCK_(CLOEXEC|NONBLOCK)|CLOCK_BOOTTIME|O_(TMPFILE|PATH)|F_OFD_\w+|F_SETPIPE_SZ|POLLRDHUP)\b""",
    re.VERBOSE,
)


def test_one_file_has_all_that_only_linux_offers():
    sources = REPOSITORY / "src"
    using = {
        str(path.relative_to(sources))
        for path in sources.rglob("*.[ch]*")
        if LINUX_ONLY.search(path.read_text())
    }
    assert using == {"base/platform.c"}


def compiles(statement, folder):
    """Whether a statement compiles with the compiler and the flags of sql/quote.c."""
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    command = next(c["command"] for c in commands if c["file"].endswith("src/sql/quote.c"))
    words = shlex.split(command)
    head = "void use(SqlBuf *out, const char *text, Sql sql)"
    body = f"(void)out, (void)text, (void)sql; {statement};"
    (folder / "use.c").write_text(f'#include "sql/quote.h"\n{head};\n{head} {{ {body} }}\n')
    words[words.index("-o") :] = ["-fsyntax-only", folder / "use.c"]
    return subprocess.run(words, capture_output=True, cwd=BUILD).returncode == 0


@pytest.mark.parametrize(
    ("form", "right", "wrong"),
    [
        ('SQL_FORMAT(out->arena, "?", {})', "NAME(text)", "text"),
        ('SQL(out, "? ?", sql, {})', "sql", "text"),
        ('SQL(out, "?", {})', 'LITERAL("1")', '"1"'),
        ('SQL(out, "?", NUMBER({}))', "1", "text"),
        ("SQL(out, {})", '"SELECT 1"', "text"),
        ("sql_add(out, LITERAL({}))", '"1"', "text"),
        ("sql_add(out, {})", "sql", "text"),
    ],
)
def test_a_plain_string_cannot_enter_a_statement(form, right, wrong, tmp_path):
    assert compiles(form.format(right), tmp_path)
    assert not compiles(form.format(wrong), tmp_path)
