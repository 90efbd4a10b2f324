"""The manual's links lead somewhere, and its commands exist."""

import re

import pytest
from manual import PAGES, commands

from harness import ROOT
from spectoll_lab import cli

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


def links(page):
    for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        if "://" not in link:
            name, _, anchor = link.partition("#")
            yield link, (page.parent / name).resolve() if name else page, anchor


@every_page
def test_links_lead_somewhere(page):
    broken = [
        link
        for link, target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {target for _, target, _ in links(ROOT / "README.md")} == {
        ROOT / "README.md"
    }


def test_every_command_and_option_in_the_manual_exists(spectoll, capsys):
    def usage(program, command):
        if program == "spectoll":
            return spectoll(command, "--help").stdout
        with pytest.raises(SystemExit, match="0"):
            cli.main([command, "--help"])
        return capsys.readouterr().out

    lines = [line for page in PAGES for line in commands(page)]
    calls = re.findall(
        r"(?:^|[ /])(spectoll(?:-lab)?) ([a-z]+)\b([^|;\n]*)", "\n".join(lines), re.M
    )
    assert len(calls) > 40
    unknown = []
    for program, command, rest in calls:
        known = re.findall(r"--?[a-z][\w-]*", usage(program, command))
        ours = re.split(" -- | #", re.sub("'.*?('|$)", "", rest))[0]
        flags = re.findall(r" (--?[a-z][\w-]*)", ours)
        unknown += [f"{program} {command} {flag}" for flag in flags if flag not in known]
    assert unknown == []
