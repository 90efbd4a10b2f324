"""The README's commands, DKMS and the Debian packages, on a system that has nothing."""

import pytest
from fresh_debian import APT, FreshDebian

import guestkit
from harness import rows

pytestmark = [pytest.mark.deep, pytest.mark.timeout(2400)]


@pytest.fixture
def debian(request, tmp_path):
    with FreshDebian(tmp_path / "debian", getattr(request, "param", "bookworm")) as fresh:
        yield fresh


on_each_release = pytest.mark.parametrize("debian", ["bookworm", "trixie"], indirect=True)


def assert_is_a_breakdown(text):
    assert "Installing with apt-get" in text
    assert "spent on mitigations" in text


@on_each_release
def test_every_package_list_can_be_installed(debian):
    # Taken together, since two lists may conflict. A virtual name would never count as installed.
    debian.run("""printf '#!/bin/sh\\necho "$@" >/asked\\n' >/usr/sbin/apt-get""")
    debian.run("chmod +x /usr/sbin/apt-get; scripts/install-packages $(find -name 'packages*.txt')")
    names = (debian.path / "asked").read_text().split("--no-install-recommends")[1].split()
    plan = debian.run(f"rm /usr/sbin/apt-get; {APT} install --simulate {' '.join(names)}")
    assert "gcc" in names
    assert [name for name in names if f"Inst {name} " not in plan] == []


@on_each_release
def test_make_run_as_a_user_with_sudo(debian):
    debian.run(
        f"{APT} install sudo; useradd -m newcomer; chown -R newcomer /spectoll; "
        "echo 'newcomer ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/newcomer"
    )
    assert_is_a_breakdown(debian.run("PATH=/usr/bin make run", user="newcomer"))
    assert (debian.path / "spectoll/build/generated/bpf-1.stamp").exists()


def assert_prices_pti_in_a_guest(debian, binary):
    kernel = guestkit.stock("6.1")
    module = debian.path / f"lib/modules/{kernel.release}/updates/dkms/spectoll.ko"
    files = {"/dkms.ko": module, **guestkit.with_libraries(debian.path / binary)}
    step = guestkit.INSMOD.replace("/spectoll.ko", "/dkms.ko")
    step += "\nspectoll run --json --rounds 1 syscall.getppid kernel.cr3 kernel.path"
    result = guestkit.boot({"run": step}, files=files, module=False, harness=False)["run"].json()
    assert "value" in rows(result)["kernel.cr3.flush"]
    lines = {line["mitigation"]: line for line in result["breakdown"][0]["lines"]}
    assert lines["pti"]["basis"] == "module"


def test_make_run_as_root_then_dkms_then_the_packages(debian):
    assert_is_a_breakdown(debian.run("make run ARGS='--rounds 2'"))

    release = guestkit.stock("6.1").release
    debian.run(f"{APT} install dkms linux-headers-{release}")
    debian.run(f"make install install-dkms KVER={release}")
    assert f"{release}, x86_64: installed" in debian.run("dkms status")
    assert_prices_pti_in_a_guest(debian, "usr/local/bin/spectoll")
    debian.run(
        "make uninstall; dkms remove --all spectoll/$(build/spectoll --version | cut -d' ' -f2)"
    )
    debian.run("rm -r /usr/src/spectoll-*")
    assert not list(debian.path.glob("lib/modules/*/updates/dkms/*"))

    debian.run(
        f"make deb; {APT} install ./build/deb/spectoll_*.deb ./build/deb/spectoll-dkms_*.deb"
    )
    assert_prices_pti_in_a_guest(debian, "usr/bin/spectoll")
    assert "syscalls" in debian.run("cd /; spectoll profile --json -- true")
    debian.run(f"{APT} purge spectoll spectoll-dkms")
    assert not list(debian.path.glob("lib/modules/*/updates/dkms/*"))
