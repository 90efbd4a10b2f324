"""`make rpm`, built and inspected with Debian's rpm."""

import shutil

import pytest
from fresh_debian import APT, FreshDebian

import guestkit
from guestkit import host
from harness import ROOT, Spectoll, rows

pytestmark = [pytest.mark.deep, pytest.mark.timeout(2400), pytest.mark.xdist_group("rpm")]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rpm")
    host.run(["make", "rpm", f"O={folder}"], cwd=ROOT)
    return folder / "rpm"


def query(package, *options):
    return host.run(["rpm", "--query", "--package", *options, package]).splitlines()


def test_the_tool_s_package_holds_a_working_program(built, spectoll, tmp_path):
    version = spectoll("--version").stdout.split()[1]
    package = built / f"spectoll-{version}-1.x86_64.rpm"
    assert {
        "/usr/bin/spectoll",
        "/usr/share/man/man1/spectoll.1",
        "/usr/share/man/man1/spectoll-lab.1",
        "/usr/share/bash-completion/completions/spectoll",
        f"/usr/share/doc/spectoll-{version}/examples/bhb_clear.S",
    } < set(query(package, "--list"))
    needs = {line.split(".so")[0] for line in query(package, "--requires")}
    assert {"libjansson", "libunistring", "libbpf"} < needs
    assert query(package, "--scripts") == []

    host.run(["sh", "-c", 'rpm2archive - <"$0" | tar -xz', package], cwd=tmp_path)
    result = Spectoll(tmp_path / "usr/bin/spectoll").json("run", "syscall", "--rounds", 1)
    assert rows(result)["syscall.getppid"]["value"] > 0


def test_dkms_builds_the_module_keeps_it_on_upgrade_and_removes_it(built, tmp_path):
    (package,) = built.glob("spectoll-dkms-*.noarch.rpm")
    assert {"dkms", "gcc", "make"} < set(query(package, "--requires"))
    release = guestkit.stock("6.1").release
    with FreshDebian(tmp_path / "debian") as debian:
        module = debian.path / f"lib/modules/{release}/updates/dkms/spectoll.ko"
        shutil.copy(package, debian.path / "module.rpm")
        debian.run(f"{APT} install rpm dkms linux-headers-{release}")
        # DKMS builds for the running kernel, so this one has to pass for it.
        uname = debian.path / "usr/sbin/uname"
        uname.write_text(f'#!/bin/sh\n[ "$*" = -r ] && echo {release} || /usr/bin/uname "$@"\n')
        uname.chmod(0o755)

        for verb in ("--install", "--reinstall"):
            debian.run(f"rpm {verb} --nodeps /module.rpm")
            assert f"{release}, x86_64: installed" in debian.run("dkms status")
            assert module.exists()
        debian.run("rpm --erase spectoll-dkms")
        assert not module.exists() and not debian.run("dkms status")
        assert not list(debian.path.glob("usr/src/spectoll-*"))
