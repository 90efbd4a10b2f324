"""The estimate of the kernel's returns, against a census of real programs in a guest.

Each program runs three times: to warm the caches, under `spectoll profile`, and under the census.
None of them had any part in the table that the estimate comes from.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import call_table
import pytest
from call_table import MARKED_CALLS

from harness import BUILD, ROOT

pytestmark = [pytest.mark.deep, pytest.mark.timeout(3600)]

POSTGRES = "$(ls -d /usr/lib/postgresql/*/bin | tail -n 1)"
NOBODY = "setpriv --reuid nobody --regid nogroup --clear-groups"
WORKLOADS = {
    "redis": "/bin/redis-benchmark -h 127.0.0.1 -q -t get,set -c 4 -n 1000",
    "pgbench": "/bin/pgbench -h /run -U bench -n -S -M prepared -t 3000 postgres",
    "find": "/bin/find /tree -mtime +100000",
    "dd": "/bin/dd if=/dev/zero of=/dev/null bs=1M count=500",
}
# Outside the guest's own memory, every file access is a 9p request with thousands of returns.
SETUP = f"""set -e
PATH=$PATH:/usr/sbin
ip link set lo up
mount -t tmpfs none /var/tmp
tar -xf {{archive}} -C /var/tmp
cd /var/tmp
cp {MARKED_CALLS} {BUILD}/spectoll .
mknod root/dev/null c 1 3; mknod root/dev/zero c 1 5; mknod root/dev/urandom c 1 9
box=/var/tmp/cgroups/box
mkdir cgroups; mount -t cgroup2 none cgroups; mkdir $box
join="echo \\$\\$ >$box/cgroup.procs; exec"
sh -c "$join redis-server --save '' --hz 1" >/dev/null &
sh -c "$join {NOBODY} {POSTGRES}/postgres -D data -k /var/tmp/root/run" 2>log &
until grep -q 'ready to accept' log; do sleep 0.2; done
profile() {{{{
    name=$1; shift
    ./{MARKED_CALLS.name} total - root "$@" >/dev/null 2>&1
    : >said
    env --default-signal ./spectoll profile --exact --cgroup $box -o $name.json 2>said >/dev/null &
    until [ -s said ]; do sleep 0.1; done
    sh -c "$join ./{MARKED_CALLS.name} total - root $*" >/dev/null 2>&1
    kill -INT $!; wait $!
    echo "PROFILE $name $(tr -d '\\n' <$name.json)"
}}}}
"""


def stage(folder):
    """A tar file: the clients with their libraries, a tree of files, and a database."""
    root = folder / "root"
    postgres = Path(subprocess.check_output(["sh", "-c", f"echo {POSTGRES}"], text=True).strip())
    for name in ("bin", "dev", "run"):
        (root / name).mkdir(parents=True)
    (root / "run").chmod(0o777)
    for command in WORKLOADS.values():
        name = Path(command.split()[0]).name
        program = shutil.which(name, path=f"{postgres}:{os.environ['PATH']}")
        shutil.copy(program, root / "bin" / name)
        for library in re.findall(r"\s/(\S+) \(0x", subprocess.getoutput(f"ldd {program}")):
            (root / library).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(f"/{library}", root / library)
    for copy in range(3):
        shutil.copytree("/usr/include/linux", root / f"tree/{copy}", copy_function=empty_copy)
    (folder / "data").mkdir()
    shutil.chown(folder / "data", "nobody")
    settings = "listen_addresses=''\nautovacuum=off\nfsync=off\nshared_buffers=16MB\njit=off\n"
    tables = (
        "create table pgbench_branches as select 1 as bid;"
        "create table pgbench_accounts as select generate_series(1, 1000) aid, 0 abalance;"
        "create index on pgbench_accounts (aid);"
    )
    owner = [*NOBODY.split(), "env", f"--chdir={folder}", f"PATH={postgres}"]
    create = "initdb -N -A trust -U bench --no-locale --wal-segsize=1 -D data"
    subprocess.run([*owner, *create.split()], check=True, capture_output=True)
    fill = [*owner, "postgres", "--single", "-F", "-D", "data", "postgres"]
    subprocess.run(fill, input=tables, text=True, check=True, capture_output=True)
    (folder / "data/postgresql.auto.conf").write_text(settings)
    # The two templates.
    skipped = ["--exclude=data/base/1", "--exclude=data/base/4"]
    subprocess.run(["tar", "-cf", "all.tar", *skipped, "root", "data"], cwd=folder, check=True)
    return folder / "all.tar"


def empty_copy(_, target):
    Path(target).touch()


def count_both(kernel):
    """Each workload's profile, and its true counts."""
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryDirectory(dir=BUILD) as shared:
        Path(name).chmod(0o755)
        setup = SETUP.format(archive=shutil.move(stage(Path(name)), shared))
        setup += "".join(f"profile {name} {command}\n" for name, command in WORKLOADS.items())
        runs = {"nothing": "/bin/find /run -maxdepth 0", **WORKLOADS}
        script = " && ".join(
            f"./{MARKED_CALLS.name} total {name} root {command} >/dev/null 2>&1"
            for name, command in runs.items()
        )
        census, said = call_table.census(kernel, setup, "sh", "-c", f"cd /var/tmp && {script}")
    profiles = dict(re.findall(r"^PROFILE (\S+) (.*)", said, re.MULTILINE))
    # The plugin's totals run on from one window to the next.
    totals = [each["counts"] for each in census["operations"][1:]]
    return {
        name: (
            json.loads(profiles[name])["profile"],
            {k: v - before.get(k, 0) for k, v in after.items()},
        )
        for name, before, after in zip(WORKLOADS, totals[:-1], totals[1:], strict=True)
    }


@pytest.fixture(scope="module")
def counted():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(ROOT / "tools"))
        return count_both("6.12-generic")


def test_the_table_is_fresh(monkeypatch):
    """`make census-calls` renews it. A point release may move a count a little."""

    def returns(text):
        rows = re.findall(r'^(\w+)\("(.*)", ([\d.]+),', text, re.MULTILINE)
        return {(kind, name): float(mean) for kind, names, mean in rows for name in names.split()}

    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tools"))
    fresh = call_table.text([call_table.count(name) for name in call_table.KERNELS])
    saved = (ROOT / "user/model/call_counts.inc").read_text()
    assert returns(fresh) == pytest.approx(returns(saved), rel=0.25, abs=3)


@pytest.mark.parametrize("name", WORKLOADS)
def test_the_range_holds_the_true_count(counted, name):
    profile, true = counted[name]
    returns, indirect = profile["branches"]["returns"], profile["branches"]["indirect_branches"]
    print(name, true["function_returns"], returns, true["indirect_branches"], indirect)
    # Two runs of a server batch their requests differently.
    assert profile["events"]["syscalls"] == pytest.approx(true["syscalls"], rel=0.15)
    assert returns["basis"] == "reference"
    assert returns["low"] <= true["function_returns"] <= returns["high"]
    assert returns["high"] <= 2 * returns["low"]
    assert indirect["low"] <= true["indirect_branches"] <= indirect["high"]
