"""The manual pages are sound, and lose nothing of the docs and the help that they are made from."""

import re
import subprocess

import pytest

from support import BUILD, ROOT

PAGES = {"command.md": "man1/slowtrap.1", "probes.md": "man3/slowtrap.3", "rules.md": "man5/slowtrap-rules.5"}


def rendered(page):
    output = subprocess.check_output(["mandoc", "-Tutf8", BUILD / "share/man" / page], text=True)
    return re.sub(".\b", "", output)


def squeezed(text):
    return re.sub(r"\s", "", text)


@pytest.mark.parametrize("doc, page", PAGES.items())
def test_a_page_is_sound_and_has_all_its_code(slowtrap, doc, page):
    assert slowtrap.execute("mandoc", "-Tlint", "-Wwarning", BUILD / "share/man" / page, status=None).stdout == ""

    text = rendered(page)
    assert not re.findall(r"```|\|---|\]\(|<!--", text)
    source = (ROOT / "docs" / doc).read_text().replace("\\|", "|")
    pieces = [block or span for block, span in re.findall(r"```\w*\n(.*?)```|`([^`]+)`", source, re.S)]
    whole = squeezed(text)
    assert len(pieces) > 20 and [piece for piece in pieces if squeezed(piece) not in whole] == []


def test_the_commands_page_has_every_line_of_help(slowtrap):
    page = squeezed(rendered(PAGES["command.md"]))
    commands = re.findall(r"^ +ROW\((\w+)\)", (ROOT / "cli/main.c").read_text(), re.M)
    lines = [line for command in commands for line in slowtrap("help", command).stdout.splitlines()]

    assert len(lines) > 200
    assert [line for line in lines if squeezed(re.sub("^Usage:|`", "", line)) not in page] == []
