"""The manual's pages, taken apart."""

import re
from typing import NamedTuple

from rig.project import REPOSITORY

DOCS = REPOSITORY / "docs"
PAGES = [*REPOSITORY.glob("*.md"), *sorted(DOCS.glob("*.md"))]


class Example(NamedTuple):
    page: str
    language: str
    path: str | None  # from a first line that is a comment with nothing but a file's path
    text: str


def page_text(name):
    return (DOCS / name).read_text()


def examples_of(page):
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S):
        named = re.match(r"(?:#|--|//) (\S+\.\w+)\n", text)
        yield Example(page.name, language, named and named[1], text)


def quoted(text):
    return re.findall(r"`([^`]+)`", text)


def table_rows(text):
    """The cells of each row, less the tables' heads."""
    rows = re.findall(r"^\|(.*)\|\n(?!\|---)", text, re.MULTILINE)
    return [row.split("|") for row in rows if not row.startswith("---")]
