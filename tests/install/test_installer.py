"""scripts/install-packages, against stand-ins for each distribution's package tools."""

import shutil
import subprocess

import pytest

from harness import ROOT

# The lines of each system's os-release that matter.
SYSTEMS = {
    "debian-12": "ID=debian\nVERSION_CODENAME=bookworm",
    "debian-13": "ID=debian\nVERSION_CODENAME=trixie",
    "ubuntu": "ID=ubuntu\nID_LIKE=debian\nVERSION_CODENAME=noble",
    "fedora": 'ID=fedora\nVERSION_CODENAME=""',
    "rhel": 'ID="rhel"\nID_LIKE="fedora"',
    "alma": 'ID="almalinux"\nID_LIKE="rhel centos fedora"',
    "sles": 'ID="sles"\nID_LIKE="suse"',
    "tumbleweed": 'ID="opensuse-tumbleweed"\nID_LIKE="opensuse suse"',
    "arch": "ID=arch",
}
RECORD = 'printf "%s\\n" "${0##*/}" "$@" >"$SPECTOLL_ROOT/call"; exit "$STATUS"'
HAS = 'for name; do :; done; echo " $HAVE " | grep -qF " $name "'
# Every system gets them all, as a Debian with dnf installed would have.
STAND_INS = {
    "apt-get": RECORD,
    "dnf": RECORD,
    "zypper": RECORD,
    "rpm": HAS,
    "dpkg-query": f"{HAS} && echo installed",
    "id": 'echo "$USER_ID"',
}
BUILD = (ROOT / "scripts/packages.txt").read_text()
FOR_RPM = ["scripts/packages.txt", "scripts/packages-bpf.txt", "packaging/packages-rpm.txt"]


@pytest.fixture
def install(tmp_path):
    """Gives the exit status, the messages, and the package manager's last command line."""
    programs = tmp_path / "bin"
    programs.mkdir()
    (tmp_path / "etc").mkdir()
    for name in ("awk", "dirname", "env", "grep", "sed", "sort", "tr", "xargs", "echo"):
        (programs / name).symlink_to(shutil.which(name))

    def run(system, names, have="", status=0, user=0, sudo=False):
        scripts = STAND_INS | ({"sudo": 'echo "as root" >&2; exec "$@"'} if sudo else {})
        for name, script in scripts.items():
            (programs / name).write_text(f"#!/bin/sh\n{script}\n")
            (programs / name).chmod(0o755)
        (tmp_path / "etc/os-release").write_text(SYSTEMS[system] + "\n")
        (tmp_path / "call").write_text("")
        settings = {"HAVE": have, "STATUS": str(status), "USER_ID": str(user)}
        done = subprocess.run(
            [ROOT / "scripts/install-packages", "/dev/stdin"],
            input=names,
            env={"PATH": str(programs), "SPECTOLL_ROOT": str(tmp_path), **settings},
            capture_output=True,
            text=True,
        )
        return done.returncode, done.stderr, (tmp_path / "call").read_text().splitlines()

    return run


def packages(call):
    return [word for word in call[call.index("install") + 1 :] if not word.startswith("-")]


@pytest.mark.parametrize(
    ("system", "manager", "jansson"),
    [
        ("debian-12", "apt-get", "libjansson-dev"),
        ("ubuntu", "apt-get", "libjansson-dev"),
        ("fedora", "dnf", "jansson-devel"),
        ("rhel", "dnf", "jansson-devel"),
        ("alma", "dnf", "jansson-devel"),
        ("sles", "zypper", "libjansson-devel"),
        ("tumbleweed", "zypper", "libjansson-devel"),
    ],
)
def test_each_system_installs_only_what_it_lacks(install, system, manager, jansson):
    status, _, call = install(system, "gcc\nlibjansson-dev # why: JSON\n", have="gcc")
    assert (status, call[0], packages(call)) == (0, manager, [jansson])
    assert install(system, "gcc\nlibjansson-dev\n", have=f"gcc {jansson}") == (0, "", [])


@pytest.mark.parametrize("system", ["fedora", "sles"])
def test_all_that_building_needs_has_an_rpm_name(install, system):
    names = "".join((ROOT / path).read_text() for path in FOR_RPM)
    status, said, call = install(system, names)
    assert status == 0 and "equivalents" not in said
    assert {"glibc-devel", "pkg-config", "libbpf-devel", "rpm-build"} < set(packages(call))


@pytest.mark.parametrize(
    ("system", "release", "expected"),
    [
        ("debian-12", "6.1.0-40-amd64", "linux-headers-6.1.0-40-amd64"),
        ("rhel", "5.14.0-570.el9.x86_64+rt", "kernel-devel-uname-r = 5.14.0-570.el9.x86_64+rt"),
        ("sles", "6.4.0-150600.23.7-default", "kernel-default-devel = 6.4.0-150600.23.7"),
        ("tumbleweed", "6.12.9-1-longterm", "kernel-longterm-devel = 6.12.9-1"),
    ],
)
def test_the_headers_are_those_of_the_running_kernel(install, system, release, expected):
    assert packages(install(system, f"linux-headers-{release}\n")[2]) == [expected]


@pytest.mark.parametrize(("system", "expected"), [("debian-12", "old"), ("debian-13", "new")])
def test_a_name_can_be_for_one_release(install, system, expected):
    assert packages(install(system, "bookworm:old\ntrixie:new\nz\n")[2]) == [expected, "z"]


def test_names_that_we_cannot_translate_are_listed(install):
    status, said, call = install("fedora", "bochs\ngcc\n")
    assert (status, packages(call)) == (0, ["gcc"])
    assert "equivalents of Debian's: bochs\n" in said
    status, said, call = install("arch", "bochs\ngcc\n")
    assert (status, call) == (0, [])
    assert "equivalents of Debian's: bochs gcc\n" in said


def test_a_user_gets_sudo_or_the_command_to_paste(install):
    names = "gcc\nlinux-headers-6.4.0-1-default\n"
    status, said, call = install("sles", names, user=1000)
    assert (status, call) == (2, [])
    assert "As root, run: zypper install gcc 'kernel-default-devel = 6.4.0-1'\n" in said
    status, said, call = install("sles", names, user=1000, sudo=True)
    assert (status, call[0]) == (0, "zypper")
    assert "as root" in said


@pytest.mark.parametrize(
    ("system", "code", "fails"),
    [("debian-12", 100, True), ("rhel", 1, True), ("sles", 104, True), ("sles", 106, False)],
)
def test_a_failure_is_passed_on_but_a_notice_is_not(install, system, code, fails):
    status, said, _ = install(system, BUILD, status=code)
    assert bool(status) == fails
    assert ("CodeReady Builder" in said) == (system == "rhel")
