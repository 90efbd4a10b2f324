"""The record, the topology and the warnings, on this machine and on stand-ins."""

import os
import platform
from pathlib import Path

import pytest
from machine_samples import SYSFS, ZEN3

from fakeroot import CLOCKSOURCE, CPU, FLAGS, SKYLAKE, FakeRoot

IBRS_OFF = "sys/module/intel_idle/parameters/ibrs_off"
MOSTLY_DEEP = {"POLL": 1, "C1": 10, "C1E": 10, "C6": 900}
MOSTLY_SHALLOW = {"POLL": 1, "C1": 500, "C1E": 400, "C6": 100}


@pytest.fixture
def root(tmp_path):
    skylake = FakeRoot(tmp_path).kernel().cpuinfo().vulnerabilities(SKYLAKE)
    return skylake.cores([[0, 2], [1, 3]]).task(allowed=range(4))


@pytest.fixture
def status(spectoll, root):
    return lambda: spectoll.json("status", env=root.env)


def states(status):
    return {entry["name"]: entry["state"] for entry in status["inventory"]}


def noise(status):
    return {entry["name"]: entry["text"] for entry in status["noise"]}


def unavailable(spectoll, root, pattern, *args):
    [entry] = spectoll.json("list", pattern, *args, env=root.env)["benchmarks"]
    return entry.get("reason")


def test_the_record_matches_the_real_files(spectoll_asan):
    machine = spectoll_asan.json("status")["machine"]
    assert machine["kernel"] == platform.release()
    assert machine["proc_version"] == Path("/proc/version").read_text().rstrip("\n")
    assert machine["compiler"] in machine["proc_version"]
    assert machine["boot_id"] == Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    files = {path.name: path.read_text().rstrip("\n") for path in Path(SYSFS).glob("*")}
    assert machine["vulnerabilities"] == files
    assert (machine["hypervisor"] is not None) == ("hypervisor" in machine["flags"].split())


def test_only_the_cpus_that_were_given_are_allowed(spectoll):
    cpu = max(os.sched_getaffinity(0))
    machine = spectoll.json("status", prefix=["taskset", "-c", cpu])["machine"]
    assert machine["topology"]["allowed"] == str(cpu)


def test_with_nothing_mounted_all_is_unknown(spectoll_asan, tmp_path):
    status = spectoll_asan.json("status", env=FakeRoot(tmp_path).env)
    machine = status["machine"]
    assert machine["vulnerabilities"] == {}
    assert machine["topology"]["threads_per_core"] is None
    assert machine["vendor"]
    assert {states(status)[name] for name in ("pti", "verw", "ibrs", "safe_ret")} == {"unknown"}
    assert "missing or unreadable" in spectoll_asan("status", env=FakeRoot(tmp_path).env).stdout


def test_an_unreadable_file_is_unknown_not_vulnerable(root, status):
    # A directory cannot be read as a file, not even by root.
    meltdown = root.path / CPU / "vulnerabilities" / "meltdown"
    meltdown.unlink()
    meltdown.mkdir()
    assert status()["machine"]["vulnerabilities"]["meltdown"] is None
    assert states(status())["pti"] == "unknown"


def test_the_command_line_is_recorded_and_never_believed(root, status):
    root.kernel(cmdline="mitigations=off nopti", compiler="clang version 18.1.3 (1), LLD 18.1.3")
    machine = status()["machine"]
    assert machine["cmdline"] == "mitigations=off nopti"
    assert machine["compiler"] == "clang version 18.1.3 (1), LLD 18.1.3"
    assert machine["mitigations"]["pti"] is True


def test_a_command_line_need_not_be_utf8(root, status):
    (root.path / "proc/cmdline").write_bytes(b"root=\xff ro\n")
    assert status()["machine"]["cmdline"] == "root=\ufffd ro"


def test_forced_ibrs_needs_another_option(root, status):
    root.kernel(cmdline="spectre_v2=ibrs")
    [ibrs] = [entry for entry in status()["inventory"] if entry["name"] == "ibrs"]
    assert ibrs["boot_option_off"] == "spectre_v2=retpoline"


@pytest.mark.parametrize(
    ("ibrs", "retp", "mode"),
    [(0, 0, "none"), (0, 1, "retpoline"), (2, 0, "ibrs"), (3, 1, "retpoline"), (4, 0, "eibrs")],
)
def test_rhel7_tunables_outrank_sysfs(root, status, ibrs, retp, mode):
    for name, value in {"pti": 0, "ibrs": ibrs, "retp": retp}.items():
        root.write(f"sys/kernel/debug/x86/{name}_enabled", value)
    mitigations = status()["machine"]["mitigations"]
    assert (mitigations["pti"], mitigations["spectre_v2"]) == (False, mode)
    assert mitigations["user_ibrs"] == (ibrs in (2, 3))


def test_ssbd_forced_by_a_sandbox_is_no_baseline(spectoll, root, status):
    assert states(status())["ssbd"] == "opt-in"
    root.task(allowed=range(4), store_bypass="thread force mitigated", seccomp=2)
    assert states(status())["ssbd"] == "inherited"
    assert "seccomp" in noise(status())
    assert "no baseline" in spectoll("status", env=root.env).stdout


def test_bochs_is_told_from_a_guest_with_its_firmware(root, status):
    root.write("sys/class/dmi/id/bios_vendor", "The Bochs Project")
    assert status()["machine"]["emulated"] is True
    assert "mean nothing" in noise(status())["emulator"]
    root.cpuinfo(FLAGS + " hypervisor")
    assert status()["machine"]["emulator"] != "Bochs"


def test_each_source_of_noise_is_named_only_when_present(root, status):
    assert set(noise(status())) == {"sibling"}
    root.write(f"{CPU}/cpu1/cpufreq/scaling_governor", "powersave").write(CLOCKSOURCE, "hpet")
    root.write(f"{CPU}/intel_pstate/no_turbo", 0).write("proc/loadavg", "9.00 1 1 1/1 1")
    root.cpuinfo("fpu tsc")
    assert set(noise(status())) == {"sibling", "governor", "clocksource", "turbo", "load", "tsc"}


def test_offline_absent_and_forbidden_cpus_are_told_apart(spectoll, root):
    root.cores([[cpu] for cpu in range(12)], offline=range(4, 8)).task(allowed=[2, 3, 9])

    def refusal(cpu):
        return spectoll.refuses("run", "--cpu", cpu, "syscall.getppid", env=root.env)

    assert "CPU 5 is offline; online CPUs are 0-3,8-11" in refusal(5)
    assert "does not exist" in refusal(12)
    assert "allowed CPUs are 2-3,9" in refusal(0)


def test_a_cpuset_is_never_left_to_find_a_peer(spectoll, root):
    root.task(allowed=[1])
    assert "CPU 3, is not allowed" in unavailable(spectoll, root, "pipe.stream.sibling")
    assert "no other core" in unavailable(spectoll, root, "pipe.stream.other_core")
    root.task(allowed=[1, 3])
    assert unavailable(spectoll, root, "pipe.stream.sibling") is None
    assert "no other core" in unavailable(spectoll, root, "pipe.stream.other_core")


def test_core_types_are_named_and_never_paired(spectoll, root, status):
    root.cores([[0], [1], [2, 3]]).core_types(atom=[0, 1], core=[2, 3])
    assert status()["machine"]["topology"]["core_types"] == {"core": "2-3", "atom": "0-1"}
    assert "type 'core' (CPU 2)" in noise(status())["hybrid"]
    assert "same type" in unavailable(spectoll, root, "pipe.stream.other_core")
    assert unavailable(spectoll, root, "pipe.stream.other_core", "--cpu", 1) is None


def test_8192_cpus_with_holes(spectoll, root, status):
    root.write(f"{CPU}/present", "0-8191").write(f"{CPU}/online", "0-4999,5002-8191")
    allowed = [*range(1025, 8191, 2), 8190]
    for cpu in (4095, 8190):
        root.write(f"{CPU}/cpu{cpu}/topology/thread_siblings_list", "4095,8190")
    root.task(allowed=allowed)
    listed = status()["machine"]["topology"]["allowed"].split(",")
    assert listed[-1] == "8189-8190"
    assert len(listed) == len(allowed) - 2
    assert "CPU 4095 shares a core with CPU 8190" in noise(status())["sibling"]
    line = spectoll.refuses("run", "--cpu", 8000, "syscall.getppid", env=root.env)
    assert line.endswith("...")


@pytest.mark.parametrize("text", ["", "3-1", "0-99999999999", "0,,1", "x"])
def test_a_broken_cpu_list_falls_back_on_the_affinity(spectoll_asan, root, text):
    root.write(f"{CPU}/online", text)
    assert spectoll_asan.json("status", env=root.env)["machine"]["topology"]["online"] == "0-3"


@pytest.mark.parametrize(
    ("driver", "residency", "ibrs_off", "fix"),
    [
        ("intel_idle", MOSTLY_DEEP, "N", None),
        ("intel_idle", MOSTLY_SHALLOW, "Y", None),
        ("intel_idle", MOSTLY_SHALLOW, "N", "intel_idle.ibrs_off=1"),
        ("intel_idle", MOSTLY_SHALLOW, None, "Linux 6.7"),
        ("intel_idle", {"POLL": 0, "C1": 0}, "N", "reach C6"),
        ("intel_idle", {"POLL": 900, "C1": 1, "C10": 1}, "Y", "PM QoS"),
        ("acpi_idle", MOSTLY_DEEP, "Y", "through intel_idle"),
        ("none", {}, "Y", "through intel_idle"),
    ],
)
def test_an_idle_sibling_under_legacy_ibrs(spectoll, root, driver, residency, ibrs_off, fix):
    root.idle(driver, residency, range(4))
    if ibrs_off:
        root.write(IBRS_OFF, ibrs_off)
    assert spectoll.json("status", env=root.env)["idle_sibling"]["exposed"] is bool(fix)
    shown = " ".join(spectoll("status", env=root.env).stdout.split())
    assert ("Warning: an idle sibling" in shown) is bool(fix)
    assert not fix or fix in shown


def test_the_idle_sibling_needs_ibrs_a_sibling_and_bare_metal(root, status):
    root.idle("intel_idle", MOSTLY_SHALLOW, range(4))
    assert status()["idle_sibling"]["exposed"] is True
    root.cpuinfo(FLAGS + " hypervisor")
    assert status()["idle_sibling"]["exposed"] is None
    root.cpuinfo().vulnerabilities(ZEN3)
    assert status()["idle_sibling"]["exposed"] is False
    root.vulnerabilities(SKYLAKE).cores([[0], [1], [2], [3]])
    assert status()["idle_sibling"]["exposed"] is False


def test_an_offline_sibling_is_suspect_only_on_an_old_kernel(root, status):
    root.cores([[0, 2], [1, 3]], offline=[2, 3]).idle("intel_idle", MOSTLY_DEEP, range(2))
    assert status()["idle_sibling"]["exposed"] is None
    assert "online" in status()["idle_sibling"]["fix"]
    root.write(IBRS_OFF, "N")
    assert status()["idle_sibling"]["exposed"] is False


def test_status_fits_one_screen_and_its_detail_fits_the_width(spectoll, root):
    narrow = root.env | {"COLUMNS": ""}
    assert len(spectoll("status", env=narrow).stdout.splitlines()) <= 24
    for options in ((), ("--verbose",), ("--all",)):
        lines = spectoll("status", *options, env=narrow).stdout.splitlines()
        assert not [line for line in lines if len(line) > 80 and str(root.path) not in line]


def test_only_rhel7_hears_of_its_arms(spectoll, root):
    assert "rhel7_off" not in spectoll("status", "--verbose", env=root.env).stdout
    root.kernel(release="3.10.0-1160.el7.x86_64")
    assert "rhel7_off" in spectoll("status", "--verbose", env=root.env).stdout


def test_a_result_of_a_stand_in_tree_is_marked(spectoll, tmp_path):
    root = FakeRoot(tmp_path / "root").cores([sorted(os.sched_getaffinity(0))[:1]]).cpuinfo()
    saved, once = tmp_path / "run.json", ("syscall.getppid", "--rounds", 1, "--batches", 1)
    spectoll("run", *once, "-o", saved, env=root.env)
    assert spectoll.json("show", saved)["machine"]["stand_in"] == str(root.path)
    assert "STAND-IN" in spectoll("show", saved).stdout
    assert "# stand_in" in spectoll("show", saved, "--format", "ktap").stdout
    assert ",stand-in: " in spectoll("show", saved, "--format", "csv").stdout
    assert "stand_in" not in spectoll.json("run", *once)["machine"]
