# SPDX-License-Identifier: GPL-2.0-only
"""Reaching hosts through Ansible: listing an inventory, and running a job on one host."""

import codecs
import json
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

from spectoll_lab.errors import LabError
from spectoll_lab.plan.model import HostsTarget
from spectoll_lab.sweep.children import Children
from spectoll_lab.sweep.job import BootFailed, Job, Refused, last_line, own_boot_id
from spectoll_lab.sweep.vm import tool_path

_PLAYBOOKS = Path(__file__).parent / "playbooks"
# Time for Ansible to start, and for a kernel and its initrd to cross a slow link.
_TRANSFER_SECONDS = 900
_ENVIRONMENT = {
    "ANSIBLE_NOCOLOR": "1",
    "ANSIBLE_INVENTORY_UNPARSED_FAILED": "1",
    # Otherwise a broken file in a folder only loses its hosts.
    "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "1",
    "ANSIBLE_HOST_PATTERN_MISMATCH": "error",
    # A job that broke off must not be run again behind our back, least of all after a reboot.
    "ANSIBLE_SSH_RETRIES": "0",
    "LC_ALL": "C.UTF-8",
    "PYTHONWARNINGS": "ignore",
}


def _program(name: str) -> str:
    path = shutil.which(name, path=tool_path())
    if not path:
        raise LabError(f"{name} is not installed; pip install ansible-core")
    return path


def _refuse_byte_order_marks(inventory: Path) -> None:
    """Ansible takes the mark for a host in an INI file. Its YAML reader knows better."""
    files = sorted(inventory.rglob("[!.]*")) if inventory.is_dir() else [inventory]
    for path in files:
        if path.suffix not in ("", ".ini") or not path.is_file():
            continue
        with path.open("rb") as file:
            if file.read(3).startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise LabError(
                    f"{path} starts with a byte order mark, which Ansible reads as a host name; "
                    "save it as UTF-8 without a BOM"
                )


def _account(stderr: str) -> str:
    """Ansible's last error, after what each of its readers said. It tries them all on a file."""
    paragraphs = [
        " ".join(text.split()) for text in re.split(r"(?m)^(?=\[WARNING|\[?ERROR)|\n\n", stderr)
    ]
    errors = [text for text in paragraphs if re.match(r"\[?ERROR", text)]
    readers = [
        f"as {found[1]}: {found[2].removeprefix('Failed to parse inventory: ')[:200]}"
        for text in paragraphs
        if (found := re.search(r"^\[WARNING.* with '?(\w+)'? plugin: (.*)", text))
    ]
    said = [re.sub(r"^\[?ERROR\W+", "", errors[-1]) if errors else last_line(stderr), *readers]
    return "; ".join(text.rstrip(".") for text in said)


def list_hosts(target: HostsTarget) -> list[str]:
    """The target's hosts. None of them is contacted."""
    if target.pattern.startswith("@"):
        raise LabError(f"hosts {target.pattern}: write a pattern of names and groups, not a file")
    _refuse_byte_order_marks(Path(target.inventory))
    inventory = f"--inventory={target.inventory}"
    done = subprocess.run(
        [_program("ansible-inventory"), inventory, f"--limit={target.pattern}", "--list"],
        input="",
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=os.environ | _ENVIRONMENT,
        check=False,
    )
    if done.returncode:
        raise LabError(
            f"{target.inventory}: Ansible finds no hosts {target.pattern!r}: "
            f"{_account(done.stderr)}; try it with ansible-inventory --list"
        )
    groups = json.loads(done.stdout)
    variables = groups.pop("_meta", {}).get("hostvars", {})
    hosts = sorted({host for group in groups.values() for host in group.get("hosts", [])})
    if not hosts:
        raise LabError(f"{target.inventory} has no hosts that match {target.pattern!r}")
    for host in hosts:
        if not host.isprintable():
            raise LabError(
                f"{target.inventory}: the host name {host!r} holds a character that cannot be "
                "printed; remove it"
            )
        if str(variables.get(host, {}).get("ansible_connection")).rpartition(".")[2] == "local":
            raise LabError(
                f"{target.inventory}: {host} is the machine that runs the sweep, which is never "
                "rebooted; leave it out, or use a vm target"
            )
    return hosts


def _unpack(archive: Path, folder: Path) -> None:
    """Plain files only, and by their last names: the archive comes from another machine."""
    try:
        with tarfile.open(archive) as tar:
            for member in tar:
                if member.isfile() and (content := tar.extractfile(member)):
                    with (folder / Path(member.name).name).open("wb") as file:
                        shutil.copyfileobj(content, file)
    except tarfile.TarError as error:
        raise BootFailed(f"the host's answer arrived damaged: {error}") from None


class Link:
    """The way to one host."""

    def __init__(self, target: HostsTarget, host: str, children: Children) -> None:
        self._target = target
        self._host = host
        self._children = children

    def run(
        self,
        job: Job,
        step: str,
        *,
        seconds: int = 0,
        wait_seconds: int = 0,
        old_boot_id: str = "",
        then_reboot: bool = False,
    ) -> None:
        """Run a `step` that takes up to `seconds`, once the host has left the old boot."""
        folder = job.folder.parent
        job.set("step", step)
        job.set("sweeper_boot_id", own_boot_id())
        with tarfile.open(folder / "job.tar", "w", format=tarfile.GNU_FORMAT) as tar:
            tar.add(job.folder, ".")
        command = [
            _program("ansible-playbook"),
            f"--inventory={self._target.inventory}",
            # A name may look like a pattern. The comma keeps Ansible from splitting it at colons.
            f"--limit=~^{re.escape(self._host)}$,",
            str(_PLAYBOOKS / ("reboot.yml" if then_reboot else "job.yml")),
        ]
        env = _ENVIRONMENT | {
            "SPECTOLL_HOST": self._host,
            "SPECTOLL_JOB": str(folder),
            "SPECTOLL_WAIT_SECONDS": str(wait_seconds),
            "SPECTOLL_OLD_BOOT_ID": old_boot_id,
            "SPECTOLL_SWEEPER_BOOT_ID": own_boot_id(),
        }
        limit = wait_seconds + seconds + _TRANSFER_SECONDS
        status = self._children.run(command, job.out / "ansible.log", limit, env)
        if (folder / "out.tar").exists():
            _unpack(folder / "out.tar", job.out)
        if status is None:
            raise BootFailed(f"the host hung in the step {step}")
        if status and (refusal := last_line(job.read("error"))):
            raise Refused(refusal)
        if status:
            error = (folder / "error").read_text() if (folder / "error").exists() else ""
            raise BootFailed(
                last_line(job.read(f"{step}.log"))
                or last_line(" ".join(error.split()))
                or f"Ansible ended with status {status}; see ansible.log"
            )
