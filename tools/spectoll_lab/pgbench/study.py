# SPDX-License-Identifier: GPL-2.0-only
"""Builds each database, and has ``spectoll app`` measure each test on it."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import spectoll_lab
from spectoll_lab.binary import Spectoll
from spectoll_lab.errors import LabError
from spectoll_lab.pgbench import memory, postgres
from spectoll_lab.pgbench.plan import Plan
from spectoll_lab.pgbench.postgres import Postgres
from spectoll_lab.pgbench.stage import Stage, files_in, make_owned_folder

Result = dict[str, Any]

# pgbench's own simple-update script also reads.
_WRITE_SCRIPT = """\\set account random(1, 100000 * :scale)
\\set amount random(-5000, 5000)
BEGIN;
UPDATE pgbench_accounts SET abalance = abalance + :amount WHERE aid = :account;
INSERT INTO pgbench_history (aid, delta, mtime) VALUES (:account, :amount, now());
END;
"""
_SLACK_SECONDS = 3600  # for a set-up that copies a huge database


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@contextmanager
def _private_folder(parent: Path) -> Iterator[Path]:
    """Ours alone to change, but open to pass through, for the server's user."""
    with tempfile.TemporaryDirectory(prefix="spectoll-pgbench-", dir=parent.absolute()) as name:
        os.chmod(name, 0o711)
        yield Path(name)


@dataclass
class Study:
    plan: Plan
    spectoll: Spectoll
    bindir: Path
    label: str
    allow_system_changes: bool
    results: list[Result] = field(default_factory=list)  # one for each test, as it ends
    exit_codes: list[int] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # a size, and why

    def app_options(self) -> list[str]:
        options = [f"--arm={arm}" for arm in self.plan.arms] + [f"--label={self.label}"]
        return options + ["--allow-system-changes"] * self.allow_system_changes

    def run(self, folder: Path) -> None:
        # A socket's path has room for 107 bytes, which the user's folder may not leave.
        with _private_folder(folder) as work, _private_folder(Path("/tmp")) as sockets:
            server = Postgres(str(self.bindir), str(sockets / "s"), *postgres.choose_owner())
            make_owned_folder(Path(server.socket_folder), server)
            try:
                server.run("test", "-x", work)
            except LabError:
                raise LabError(
                    f"the server's user (uid {server.uid}) cannot enter {folder}; "
                    "name another with --directory"
                ) from None
            for size in self.plan.sizes:
                self._run_size(size, server, work)

    def _run_size(self, size: str, server: Postgres, work: Path) -> None:
        plan, folder = self.plan, work / size
        limit = plan.limit_bytes(size)
        with ExitStack() as cleanup:
            try:
                cgroup = cleanup.enter_context(memory.limited_cgroup(limit)) if limit else None
            except memory.NoCgroupError as error:
                if plan.sizes == [size]:
                    raise
                self.skipped[size] = str(error)
                return
            folder.mkdir()
            folder.chmod(0o711)
            cleanup.callback(shutil.rmtree, folder)
            pristine = folder / "pristine"
            make_owned_folder(pristine, server)
            say(f"Building the {size} database, at scale {plan.scale(size)}")
            server.create(pristine, plan.scale(size))
            facts = {
                "size": size,
                "server_version": server.version(),
                "scale": plan.scale(size),
                "clients": plan.clients,
                "seconds": plan.seconds,
                "database_bytes": sum(file.stat().st_size for file in files_in(pristine / "base")),
                "memory_limit_bytes": limit,
                "system_caches_dropped": self.allow_system_changes,
            }
            for mode in plan.modes:
                stage = Stage(
                    postgres=server,
                    pristine=str(pristine),
                    scratch=None if mode == "read" else str(folder / "scratch"),
                    settings=plan.settings(size),
                    cached=size == "cached",
                    cgroup=str(cgroup) if cgroup else None,
                    drop_system_caches=self.allow_system_changes,
                )
                say(f"Measuring {mode} on it")
                self._run_test(stage, folder, {"mode": mode, **facts})

    def _workload(self, mode: str, scale: int, folder: Path) -> list[str]:
        if mode == "write":
            script = folder / "write.sql"
            script.write_text(_WRITE_SCRIPT)
            # Only for its own scripts does pgbench look the scale up.
            return [f"--file={script}@1", f"--scale={scale}"]
        return ["--builtin=select-only" if mode == "read" else "--builtin=tpcb-like"]

    def _run_test(self, stage: Stage, folder: Path, facts: dict[str, Any]) -> None:
        plan, description = self.plan, folder / "stage.json"
        stage.save(description)
        package_parent = shlex.quote(str(Path(spectoll_lab.__file__).absolute().parent.parent))
        step = f"PYTHONPATH={package_parent} {shlex.quote(sys.executable)} -SP -m {__package__}"
        command = stage.postgres.pgbench(
            *self._workload(facts["mode"], facts["scale"], folder),
            "--no-vacuum",
            "--protocol=prepared",
            f"--client={plan.clients}",
            f"--jobs={plan.threads}",
            f"--time={plan.seconds}",
        )
        saved = folder / f"{facts['mode']}.{facts['size']}.json"
        options = [
            *self.app_options(),
            f"--name=pgbench.{facts['mode']}.{facts['size']}",
            "--metric=pgbench",
            f"--rounds={plan.rounds}",
            f"--timeout={plan.seconds + _SLACK_SECONDS}",
            f"--setup={step} setup {shlex.quote(str(description))}",
            f"--teardown={step} teardown {shlex.quote(str(description))}",
            f"--output={saved}",
        ]
        app = subprocess.Popen(
            [self.spectoll.path, "app", *options, "--", *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            env=postgres.environment(),
        )
        try:
            app.wait()
        finally:
            # Interrupted, it stops the server, puts the system back and saves what it has.
            app.terminate()
            app.wait()
            if saved.exists():
                self._keep(json.loads(saved.read_text(encoding="utf-8")), facts, app.returncode)
        if not saved.exists() or app.returncode < 0:
            raise LabError(f"spectoll app ended early, with status {app.returncode}")

    def _keep(self, result: Result, facts: dict[str, Any], exit_code: int) -> None:
        for row in result["results"]:
            row["pgbench"] = facts
        self.results.append(result)
        self.exit_codes.append(exit_code)
