"""The manual's lists of commands, options, keys and codes against the product's."""

import json
import re
from collections import Counter

import pytest
from rig import findings
from rig.accepted_keys import accepted_keys, as_header, as_toml_file
from rig.manual import DOCS, PAGES, page_text, quoted, table_rows
from rig.project import REPOSITORY, Project

OPTION = r"(?<![\w-])--?[a-z][\w-]*"
HEADERS = {
    "MODEL": (findings.MODEL, findings.QUERY),
    "TEST": ("tests/subject.sql", "SELECT 1"),
    "AUDIT": ("audits/subject.sql", findings.QUERY),
    "CONSTANT": ("constants/subject.sql", ""),
    "ENUM": ("enums/subject.sql", ""),
}


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    """From each command's name to its options, as --help gives them."""
    stb = Project(tmp_path_factory.mktemp("help"))
    names = re.findall(r"^  (\S+(?: \S+)?)  ", stb.run("--help").stdout, re.MULTILINE)
    helps = {name: stb.run(*name.split(), "--help").stdout for name in names}
    return {
        name: set(
            re.findall(OPTION, " ".join(re.findall(r"^  (-.*?)(?:  |$)", text, re.MULTILINE)))
        )
        for name, text in helps.items()
    }


def test_the_table_of_commands_has_each_with_its_options(commands):
    text = page_text("commands.md")
    shared = table_rows(text.split("## Shared options")[1].split("\n## ")[0])
    listed = {}
    for command, _, options in table_rows(text.split("\n## ")[0]):
        name = re.match(r"[a-z -]*[a-z]", quoted(command)[0])[0]
        of_groups = [option for group, option, _ in shared if group.strip() in options]
        listed[name] = set(re.findall(OPTION, " ".join([options, *of_groups])))
    assert listed == commands


def test_each_command_line_in_the_manual_is_one_that_stb_has(commands):
    lines = [
        line
        for page in PAGES
        for line in re.findall(r"(?:^|`|\$ |&& )stb ([a-z][^`\"#&|\n]*)", code_of(page), re.M)
    ]
    assert len(lines) > 50
    for line in lines:
        names = [name for name in commands if f"{line} ".startswith(f"{name} ")]
        assert names, line
        assert set(re.findall(OPTION, line)) <= commands[names[0]] | {"--help"}, line


def code_of(page):
    return "\n".join(
        re.findall(r"^```(?:sh|console|text)\n.*?^```|`stb [^`]*`", page.read_text(), re.M | re.S)
    )


def key_rows(section):
    return table_rows(page_text("keys.md").split(f"## {section}\n")[1].split("\n## ")[0])


def listed_keys(section):
    return {
        f"{table}.{key}".lstrip(".")
        for under, keys, _ in key_rows(section)
        for table in quoted(under) or [""]
        for key in quoted(keys)
    }


def keys_of_file(project, path, render, command=("compile",)):
    def ask(mapping):
        findings.write(project, {path: render(mapping)})
        return project.run(*command, code=1).stderr

    keys = accepted_keys(ask)
    (project.root / path).unlink()
    return keys


def test_the_keys_of_the_toml_files_are_listed(project):
    def with_connection(mapping):
        return findings.SETTINGS + as_toml_file({"connection": mapping}) + findings.TARGET

    assert listed_keys("Project file") == keys_of_file(project, findings.PROJECT_FILE, as_toml_file)
    assert listed_keys("Pipeline file") == keys_of_file(
        project, findings.PIPELINE_FILE, as_toml_file
    )
    assert listed_keys("Connection") == keys_of_file(
        project, findings.PROJECT_FILE, with_connection, ["plan"]
    )


def test_the_keys_of_sources_are_listed(project):
    def keys_of(kind):
        return keys_of_file(
            project,
            "sources/more.yml",
            lambda keys: json.dumps({"sources": [keys | {"kind": kind}]}),
        )

    assert listed_keys("Source") == keys_of("kafka") | keys_of("stream_table") | keys_of("postgres")


def test_the_keys_of_headers_are_listed(project):
    def keys_of(word, path, body, **fixed):
        keys = keys_of_file(
            project, path, lambda keys: f"{word} {as_header(keys | fixed)};\n{body}"
        )
        return {f"{word}.{key}" for key in keys}

    model = HEADERS["MODEL"]
    accepted = keys_of("MODEL", *model, kind="table", into=None, refresh=None)
    accepted |= keys_of("MODEL", *model, kind="table", refresh="1 DAY")
    accepted |= keys_of("MODEL", *model, kind="dictionary")
    others = (keys_of(word, *place) for word, place in HEADERS.items() if word != "MODEL")
    assert listed_keys("Headers") == accepted.union(*others)


def test_each_key_is_on_the_page_that_its_row_names():
    unexplained = [
        (key, page)
        for _, keys, links in table_rows(page_text("keys.md"))
        for page in re.findall(r"\(([\w-]+\.md)", links)
        for key in quoted(keys)
        if page != "limits.md" and not re.search(rf"\b{key}\b", (DOCS / page).read_text())
    ]
    assert unexplained == []


def test_each_code_is_defined_once_and_explained():
    headers = "".join(path.read_text() for path in (REPOSITORY / "src").rglob("*.h"))
    defined = Counter(re.findall(r'#define \w+ "(STB-[A-Z]+-\d{3})"', headers))
    pages = page_text("diagnostics.md") + page_text("check.md")
    explained = Counter(re.findall(r"^\| `(STB-[A-Z]+-\d{3})` \|", pages, re.MULTILINE))
    assert defined == explained
    assert set(defined.values()) == {1}
