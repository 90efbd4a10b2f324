"""Running `spectoll-lab report` as a user would, and reading what it made."""

import json
import os
import subprocess
import sys
from html.parser import HTMLParser

from harness import BUILD, ROOT


def report(*arguments, code=0, **environment):
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "tools"), **environment}
    command = [sys.executable, "-m", "spectoll_lab", "report", "--spectoll", BUILD / "spectoll"]
    done = subprocess.run([*command, *arguments], capture_output=True, text=True, env=environment)
    assert done.returncode == code, done.stderr
    return done


def sections(*arguments):
    return {s["title"]: s for s in json.loads(report("--json", *arguments).stdout)["sections"]}


def tables(section):
    return {part["caption"]: part["rows"] for part in section["parts"] if "rows" in part}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]

    def handle_data(self, data):
        self.texts.append(data.strip())
