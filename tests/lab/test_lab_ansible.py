"""Inventories as people write them, and our plugin under each end of the range of ansible-core."""

import re
import subprocess
import sys
import tomllib

import pytest
from labkit import PTI, environment, lab

from harness import ROOT
from spectoll_lab.plan.model import HostsTarget
from spectoll_lab.sweep import ansible
from spectoll_lab.sweep.children import Children
from spectoll_lab.sweep.job import Refused, new_job, own_boot_id

BROKEN = {
    "bom_before_host": (
        {"hosts.ini": "\ufeffbox1\nbox2\n"},
        ["hosts.ini starts with a byte order"],
    ),
    "bom_before_comment": ({"a": "box0\n", "b": "\ufeff# lab\nbox1\n"}, ["b starts with a byte"]),
    "typo": ({"hosts.ini": "[lab]\nbox1 ansible_user = root\n"}, ["Expected key=value"]),
    "one_broken_file": ({"a": "box1\n", "b": "[lab\nbox2 x y\n"}, ["inventory/b;", "as ini: "]),
    "escape": ({"hosts.ini": "box\x1bc\n"}, ["'box\\x1bc'", "cannot be printed"]),
    "escape_in_an_error": ({"hosts.ini": "box \x1bc\n"}, ["Expected key=value"]),
}
# It stands in for ssh, and runs the command here.
SSH = (
    '#!/bin/sh\nfor last; do :; done\ncase " $* " in *" -O "*) exit 0 ;; esac\nexec sh -c "$last"\n'
)


def dry_run(folder, files, code):
    (folder / "inventory").mkdir()
    for name, text in files.items():
        (folder / "inventory" / name).write_text(text)
    (folder / "plan.toml").write_text("boots = 1" + PTI)
    command = ("sweep", "plan.toml", "--inventory=inventory", "--dry-run")
    return lab(*command, cwd=folder, code=code, env=environment())


def check_refusal(folder, name):
    files, causes = BROKEN[name]
    said = dry_run(folder, files, code=2).stderr
    assert len(said.splitlines()) == 1
    assert "\x1b" not in said
    assert [cause for cause in causes if cause not in said] == [], said


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_inventory_is_refused_with_its_cause(tmp_path, name):
    check_refusal(tmp_path, name)


def test_yaml_may_have_a_byte_order_mark(tmp_path):
    files = {"lab.yml": "\ufeffall:\r\n  hosts:\r\n    box1:\r\n", "more.ini": "box2\r\n"}
    assert re.search("box1.*box2", dry_run(tmp_path, files, code=0).stdout, re.DOTALL)


def allowed_range():
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    whole = next(need for need in needs if need.startswith("ansible-core"))
    oldest, _ = re.fullmatch(r"ansible-core>=([\d.]+),<([\d.]+)", whole).groups()
    return {"oldest": f"ansible-core=={oldest}", "newest": whole}


@pytest.mark.deep
@pytest.mark.parametrize("end", ["oldest", "newest"])
def test_a_job_goes_there_and_back_under_each_end_of_the_range(tmp_path, monkeypatch, end):
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "--quiet"]
    subprocess.run([*pip, "--no-compile", allowed_range()[end]], check=True)
    monkeypatch.setattr(ansible, "tool_path", lambda: str(venv / "bin"))
    (tmp_path / "ssh").write_text(SSH)
    (tmp_path / "ssh").chmod(0o755)
    (tmp_path / "hosts.ini").write_text(
        f"box ansible_ssh_executable={tmp_path}/ssh ansible_ssh_transfer_method=piped "
        f"ansible_become=false ansible_remote_tmp={tmp_path}/remote\n"
    )
    target = HostsTarget(inventory=tmp_path / "hosts.ini")
    assert ansible.list_hosts(target) == ["box"]
    link = ansible.Link(target, "box", Children())
    with new_job(tmp_path, tmp_path / "logs") as job:
        link.run(job, "survey", wait_seconds=30)
        assert job.facts()["boot_id"] == own_boot_id()
    with new_job(tmp_path, tmp_path / "logs") as job, pytest.raises(Refused, match="unknown step"):
        link.run(job, "nonsense")
    assert not list((tmp_path / "remote").iterdir())

    (tmp_path / "hosts.ini").write_text(BROKEN["typo"][0]["hosts.ini"])
    with pytest.raises(ansible.LabError, match=r"as ini: .*Expected key=value"):
        ansible.list_hosts(target)
