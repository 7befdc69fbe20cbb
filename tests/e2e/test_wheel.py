"""The wheels and the tarball, which bring their libraries, on a system that has only glibc."""

import os
import re
import shutil
import socket
import ssl
import subprocess
import types
import zipfile
from pathlib import Path

import pytest
from rig.bare_root import PYTHON, in_bare_root, libraries_of, output
from rig.project import REPOSITORY, Project
from rig.registry import avro_record
from rig.tls import Authority, TlsProxy

PACKAGES = os.environ.get("STB_PACKAGES")
INSTALLERS = REPOSITORY / "build/installers"
PACK_ENGINE = REPOSITORY / "packaging/engine-wheel"

pytestmark = [
    pytest.mark.package,
    pytest.mark.skipif(not PACKAGES, reason="only `make test-release` has the packages"),
]

SETTINGS = """
    name = "test"
    default_target = "dev"
    targets.dev.database = "dev"
"""
WHERE_AM_I = """
    import os, sys
    def where():
        return repr(f"{sys.prefix} {[name for name in os.environ if name.startswith('LD_')]}")
"""


@pytest.fixture
def wheel():
    (path,) = Path(PACKAGES).glob("*.whl")
    return path


@pytest.fixture(scope="module")
def engine_wheel(tmp_path_factory):
    """Uncompressed, for time. Its tests share a worker, so that it is made once."""
    folder = tmp_path_factory.mktemp("engine-wheel")
    output("env", f"PYTHON={PYTHON}", PACK_ENGINE, "--stored", Project.program, folder)
    (path,) = folder.iterdir()
    yield path
    path.unlink()


@pytest.fixture
def tarball(tmp_path):
    (archive,) = Path(PACKAGES).glob("*.tar.gz")
    (tmp_path / "stb").mkdir()
    output("tar", "-xzf", archive, "--strip-components=1", "-C", tmp_path / "stb")
    return tmp_path / "stb"


def expect_macros_to_run_in(environment, program, folder):
    """`program` is the start of a command line."""
    project = Project(folder / "macros")
    project.write("streambuild_project.toml", SETTINGS)
    project.write("macros/where.py", WHERE_AM_I)
    project.write("pipelines/pl__main/here.sql", "MODEL (kind view); SELECT @where()::String AS a")
    output(*program, "compile", "--project-dir", project.root)
    (compiled,) = (project.root / "target/compiled").rglob("here.sql")
    assert re.search(f"{environment} \\[\\]", compiled.read_text())


@pytest.mark.xdist_group("engine-wheel")
def test_pip_alone_gets_to_a_build_and_the_demo(wheel, engine_wheel, tmp_path, closed_port):
    venv = tmp_path / "venv"
    output(PYTHON, "-m", "venv", "--without-pip", venv)
    (pip,) = Path("/usr/share/python-wheels").glob("pip-*.whl")
    install = [venv / "bin/python", pip / "pip", "install", "--no-index"]
    install += ["--find-links", engine_wheel.parent]
    output(*install, wheel)
    assert (venv / "bin/stb").read_bytes().startswith(b"\x7fELF")

    home, web = Project(tmp_path), Project(tmp_path / "web")
    home.program = web.program = in_bare_root(venv / "bin/stb", tmp_path, has_python=True)
    expect_macros_to_run_in(venv, [home.program], tmp_path)
    assert "stb engine install" in home.run("init", "early").stdout
    assert "streambuild-c-engine" in home.run("engine", "install", code=1).stderr

    output(*install, f"{wheel}[engine]")
    assert f"already installed: {venv}/lib/" in home.run("engine", "install").stdout
    assert "stb engine install" not in home.run("init", "web").stdout
    web.edit("streambuild_project.toml", "localhost:9092", f"127.0.0.1:{closed_port}")
    try:
        web.run("build", "--auto-approve")
        web.run("engine", "stop")
        count = web.run("query", "--format", "TSV", "SELECT count() FROM __ref('top_pages')")
        assert count.stdout == "3\n"
    finally:
        web.run("engine", "stop")
    assert " equal\n" in home.run("demo", "--seconds", "0").stdout
    shutil.rmtree(venv)


@pytest.mark.xdist_group("engine-wheel")
def test_uv_runs_it_through_a_link_or_without_installing(
    wheel, engine_wheel, tmp_path, monkeypatch
):
    uv = tmp_path / "uv"
    settings = {"UV_OFFLINE": "1", "UV_NO_CONFIG": "1", "UV_PYTHON": PYTHON, "STB_LIBCHDB": ""}
    folders = ("UV_CACHE_DIR", "UV_TOOL_DIR", "UV_TOOL_BIN_DIR")
    for name, value in (settings | {name: uv / name for name in folders}).items():
        monkeypatch.setenv(name, str(value))
    uvx = [INSTALLERS / "bin/uvx", "--from", wheel, "--with", engine_wheel, "stb"]
    expect_macros_to_run_in(f"{uv}/UV_CACHE_DIR/\\S+", uvx, tmp_path)
    assert f"already installed: {uv}/UV_CACHE_DIR/" in output(*uvx, "engine", "install")

    output(INSTALLERS / "bin/uv", "tool", "install", wheel, "--with", engine_wheel)
    link, environment = uv / "UV_TOOL_BIN_DIR/stb", uv / "UV_TOOL_DIR/streambuild-c"
    assert link.is_symlink()
    bare = in_bare_root(link, tmp_path, has_python=True)
    expect_macros_to_run_in(environment, [bare], tmp_path)
    # It comes before the copy in the user's cache, and after the variable.
    assert f"already installed: {environment}/lib/" in output(link, "engine", "install")
    assert str(wheel) in output("env", f"STB_LIBCHDB={wheel}", link, "engine", "install")
    shutil.rmtree(uv)


@pytest.mark.xdist_group("engine-wheel")
def test_the_engine_wheel_has_its_notices_and_only_the_pinned_library(engine_wheel, tmp_path):
    assert "-manylinux_2_5_" in engine_wheel.name
    with zipfile.ZipFile(engine_wheel) as wheel:
        (info,) = (path for path in zipfile.Path(wheel).iterdir() if "dist-info" in path.name)
        assert "Apache License" in (info / "licenses/LICENSE").read_text()
        notices = (info / "licenses/bundled-libraries").read_bytes()
    assert re.search(rb"\nlibssh \(LGPL\)\n\s+GNU LESSER", notices)

    (tmp_path / "other.so").write_text("another build")
    refused = subprocess.run(
        [PACK_ENGINE, Project.program, tmp_path / "out"],
        env=os.environ | {"STB_LIBCHDB": str(tmp_path / "other.so")},
        capture_output=True,
        text=True,
    )
    assert refused.returncode == 1
    assert "is not the pinned engine" in refused.stderr
    assert not (tmp_path / "out").exists()


def broker_is_trusted(site, listener, authority):
    """Whether a look-up completes the handshake with `listener`."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(authority.identity)
    port = listener.getsockname()[1]
    topic = types.SimpleNamespace(
        name="events", broker=types.SimpleNamespace(address=f"127.0.0.1:{port}")
    )
    site.kafka_source("guarded", topic, settings={"kafka_security_protocol": "ssl"})
    looking = site.start("source", "schema", "guarded")
    try:
        context.wrap_socket(listener.accept()[0], server_side=True).close()
        return True
    except ssl.SSLError:
        return False
    finally:
        os.killpg(looking.pid, 9)
        looking.communicate()


def test_tls_finds_the_systems_certificates(tarball, site, registry, dead_topic, tmp_path):
    authority = Authority(tmp_path)
    hashed = output("openssl", "x509", "-hash", "-noout", "-in", authority.ca).strip()
    systems = [
        ("/etc/ssl/certs/ca-certificates.crt", {}, True),
        ("/etc/pki/tls/certs/ca-bundle.crt", {}, True),
        ("/etc/ssl/ca-bundle.pem", {}, True),
        ("/ours/ca.pem", {"SSL_CERT_FILE": "/ours/ca.pem"}, True),
        (f"/ours/{hashed}.0", {"SSL_CERT_DIR": "/ours"}, True),
        ("/ours/ca.pem", {}, False),
    ]
    registry.add(f"{dead_topic.name}-value", avro_record("Ride", seats="long"))
    login = {"REGISTRY_SECRET": os.environ["REGISTRY_SECRET"]}
    with TlsProxy(site.db.server, authority) as warehouse, TlsProxy(registry, authority) as schemas:
        access = registry.access | {"url": f"https://127.0.0.1:{schemas.port}"}
        site.kafka_source("feed", dead_topic, format="AvroConfluent", schema_registry=access)
        for path, env, is_trusted in systems:
            site.program = in_bare_root(
                tarball / "bin/stb", tmp_path, files={path: authority.ca}, env=env | login
            )
            site.configure()
            schema = site.run("source", "schema", "feed", code=None)
            assert ("seats" in schema.stdout) == is_trusted, (path, schema.stderr)
            with socket.create_server(("127.0.0.1", 0)) as listener:
                listener.settimeout(120)
                assert broker_is_trusted(site, listener, authority) == is_trusted, path
            (site.root / "sources/guarded.yml").unlink()

            site.configure(port=warehouse.port)
            site.edit("streambuild_project.toml", "username =", "secure = true\nusername =")
            answer = site.run("query", "SELECT 6 * 7", code=None)
            assert ("42" in answer.stdout) == is_trusted, (path, answer.stderr)


def test_the_tag_and_the_notices_fit_the_files(wheel, tmp_path):
    zipfile.ZipFile(wheel).extractall(tmp_path)
    (program,) = tmp_path.glob("*.data/scripts/stb")
    libraries = list(tmp_path.glob("*.data/data/lib/*/*"))
    assert len(libraries) > 30

    needed = re.findall(r"Name: GLIBC_(\S+)", output("readelf", "-V", program, *libraries))
    newest = max(tuple(map(int, version.split("."))) for version in needed)
    assert f"-manylinux_{newest[0]}_{newest[1]}_" in wheel.name
    assert newest <= (2, 34), "docs/install.md names the systems that have this"

    (info,) = tmp_path.glob("*.dist-info")
    assert "LGPL" in re.search("^License: .*", (info / "METADATA").read_text(), re.M)[0]
    notices = (info / "licenses/bundled-libraries").read_text()
    listed = dict(re.findall(r"^  (lib\S+) +(\S+ +\S+)$", notices, re.M))
    _, *parts = re.split(r"\n\n?-{68}\n(?=\S+ \d\S*\n|/usr/share/)", notices)
    texts = dict(part.split("\n", 1) for part in parts)
    for name in [library.name for library in libraries] + ["libprotobuf.a", "libstdc++.a"]:
        assert "Copyright" in texts[" ".join(listed[name].split())], name
    for licence in ("Apache-2.0", "GPL-3", "LGPL-2.1", "LGPL-3"):
        assert len(texts[f"/usr/share/common-licenses/{licence}"]) > 5000

    originals = {Path(path).name: Path(path) for path in libraries_of(Project.program)}
    for library in libraries:
        assert library.read_bytes() == originals[library.name].read_bytes(), "it is unmodified"
