"""stb as users get it: from `make install` in a clone, from the .deb and from the tarball."""

import gzip
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from rig.project import REPOSITORY, environment

PACKAGES = os.environ.get("STB_PACKAGES")

pytestmark = [
    pytest.mark.package,
    pytest.mark.skipif(not PACKAGES, reason="only `make test-release` has the packages"),
]


def run(*command, cwd=None, env=None, stdin=""):
    result = subprocess.run(
        command, cwd=cwd, env=environment(env), input=stdin, capture_output=True, text=True
    )
    assert result.returncode == 0, f"{command}\n{result.stdout}\n{result.stderr}"
    return result


def clone_working_tree(folder):
    """By way of a commit elsewhere, so that it has what is not committed yet."""
    origin = folder / "origin.git"
    run("git", "init", "--bare", origin)
    git = ("git", f"--git-dir={origin}", f"--work-tree={REPOSITORY}")
    run(*git, "add", "--all")
    run(*git, "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "All")
    run("git", "clone", origin.as_uri(), folder / "clone")
    return folder / "clone"


def package(pattern):
    (path,) = Path(PACKAGES).glob(pattern)
    return path


def from_clone(root):
    """Unoptimised, which compiles in half the time. The clone is gone before stb runs."""
    clone = clone_working_tree(root)
    run("make", "install", f"PREFIX={root}/local", cwd=clone, env={"CMAKE_BUILD_TYPE": "None"})
    shutil.rmtree(clone)
    return root / "local"


def from_deb(root):
    """Into a root of its own, whose empty database cannot satisfy the dependencies."""
    for name in ("info", "updates"):
        (root / "var/lib/dpkg" / name).mkdir(parents=True)
    (root / "var/lib/dpkg/status").touch()
    options = (f"--root={root}", f"--log={root}/log", "--force-depends,not-root,bad-path")
    run("dpkg", *options, "--install", package("*.deb"))
    return root / "usr"


def from_tarball(root):
    run("tar", "-xzf", package("*.tar.gz"), "--strip-components=1", "-C", root)
    return root


@pytest.fixture
def prefix(tmp_path_factory):
    return from_tarball(tmp_path_factory.mktemp("prefix"))


def on_path(prefix):
    return {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}


@pytest.mark.parametrize("install", [from_clone, from_deb, from_tarball])
def test_init_build_and_demo_work_away_from_the_checkout(install, tmp_path, closed_port):
    prefix = install(tmp_path)
    for path in ("man/man1/stb.1.gz", "bash-completion/completions/stb", "doc/stb/docs/builds.md"):
        assert (prefix / "share" / path).is_file()
    notices = (prefix / "share/doc/stb/copyright").read_text().splitlines()
    assert {"toml++", "preact", "@dagrejs/graphlib"} <= set(notices)

    stb, web = prefix / "bin/stb", tmp_path / "web"
    run(stb, "init", "web", cwd=tmp_path)
    settings = web / "streambuild_project.toml"
    settings.write_text(settings.read_text().replace("localhost:9092", f"127.0.0.1:{closed_port}"))
    try:
        run(stb, "build", "--auto-approve", cwd=web)
        count = run(
            stb, "query", "--format", "TSV", "SELECT count() FROM __ref('top_pages')", cwd=web
        )
        assert count.stdout == "3\n"
    finally:
        run(stb, "engine", "stop", cwd=web)
    if install is from_deb:  # the clone has the same code, and test_wheel.py runs the tarball's
        assert " equal\n" in run(stb, "demo", "--seconds", "0", cwd=tmp_path).stdout


def test_the_deb_depends_on_its_libraries_and_the_checksums_hold():
    depends = run("dpkg-deb", "--field", package("*.deb"), "Depends").stdout
    assert {"libcurl4", "libmicrohttpd12", "librdkafka1"} <= set(re.findall(r"[\w.+-]+", depends))
    run("sha256sum", "--check", "SHA256SUMS", cwd=PACKAGES)


def test_the_man_page_has_every_command_and_option(prefix):
    stb = prefix / "bin/stb"
    roff = gzip.decompress((prefix / "share/man/man1/stb.1.gz").read_bytes()).decode()
    page = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=300n", stdin=roff)
    assert page.stderr == ""
    names = re.findall(r"^  (\S+(?: [a-z]\S*)?) ", run(stb, "--help").stdout, re.M)
    assert "deployment promote" in names
    for name in names:
        assert f"stb {name}" in page.stdout
        for option in re.findall(r"--[a-z-]+", run(stb, *name.split(), "--help").stdout):
            assert option in page.stdout
    assert "_guardian" not in page.stdout


def offered_by_bash(prefix, line, folder):
    script = """source <(stb completion bash)
                 COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _stb
                 printf '%s\\n' "${COMPREPLY[@]}" """
    return run("bash", "-c", script, "-", *line.split(" "), cwd=folder, env=on_path(prefix)).stdout


def offered_by_fish(prefix, line, folder):
    script = f"source {prefix}/share/fish/vendor_completions.d/stb.fish; complete -C '{line}'"
    env = on_path(prefix) | {
        "XDG_DATA_HOME": str(prefix / "fish"),
        "XDG_CONFIG_HOME": str(prefix / "fish"),
    }
    return run("fish", "--no-config", "-c", script, cwd=folder, env=env).stdout


def offered_by_zsh(prefix, line, folder):
    """Outside a terminal zsh cannot complete, so its two functions that would are replaced."""
    script = f"""fpath=({prefix}/share/zsh/site-functions); autoload _stb
                 _describe() {{ print -l -- ${{${{(P)2}}%%:*}} }}; _files() {{ print -l * }}
                 words=("$@"); CURRENT=$#; _stb"""
    return run("zsh", "-fc", script, "-", *line.split(" "), cwd=folder, env=on_path(prefix)).stdout


@pytest.mark.parametrize("shell", [offered_by_bash, offered_by_fish, offered_by_zsh])
def test_shells_complete_commands_options_and_paths(prefix, shell, tmp_path):
    (tmp_path / "web").mkdir()
    expected = {
        "stb dep": {"deployment"},
        "stb engine st": {"start", "stop", "status"},
        "stb deployment promote --la": {"--latest"},
        "stb build --changed --auto": {"--auto-approve"},
        "stb plan --project-dir ": {"web"},
        "stb plan --password ": set(),
        "stb completion ": {"bash", "zsh", "fish"},
        "stb _g": set(),
    }
    if shell is offered_by_bash:
        expected |= {"stb plan --project-dir =": {"web"}, "stb plan --project-dir = w": {"web"}}
    for line, words in expected.items():
        offered = shell(prefix, line, tmp_path).splitlines()
        assert {offer.split("\t")[0].rstrip("/") for offer in offered if offer} == words, line
