"""The manual's pages, and the commands in them."""

import re

from harness import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page):
    """Each block of shell: its commands, with the output that the page shows for each."""
    for kind, text in re.findall(r"^```(sh|console)\n(.*?)^```", page.read_text(), re.M | re.S):
        joined = text.replace("\\\n", " ")
        if kind == "sh":
            yield [(line, "") for line in joined.splitlines() if line.strip()]
        else:
            yield re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", joined, re.M)


def commands(page):
    return [command for block in blocks(page) for command, _ in block]
