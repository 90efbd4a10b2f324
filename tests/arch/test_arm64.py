"""An arm64 build reads a lab's results as an x86-64 one does, and refuses to measure."""

import platform
import subprocess

import pytest

from guestkit import cache, debian
from harness import BUILD, ROOT, Spectoll

pytestmark = [pytest.mark.deep, pytest.mark.xdist_group("arm64")]

LIBRARIES = ["libjansson-dev", "libunistring-dev"]
RELEASED = ROOT / "tests/released/0.1.0/files"
RESULTS = ["run.json", "arms.json", "app.json", "profile.json"]
QEMU = ["qemu-aarch64"]
PASTE = """\
/sys/devices/system/cpu/vulnerabilities/meltdown:Mitigation: PTI
/sys/devices/system/cpu/vulnerabilities/mds:Mitigation: Clear CPU buffers; SMT vulnerable
/sys/devices/system/cpu/vulnerabilities/spectre_v2:Mitigation: IBRS; IBPB: conditional
"""


@pytest.fixture(scope="module")
def arm64():
    suite = platform.freedesktop_os_release()["VERSION_CODENAME"]
    root = cache.entry(
        f"arm64-{cache.digest([suite, *LIBRARIES])}",
        lambda into: debian.Suite(suite, "arm64").unpack(LIBRARIES, into),
    )
    libraries, out = root / "usr/lib/aarch64-linux-gnu", BUILD / "arm64"
    settings = {
        "O": out.relative_to(ROOT),
        "CI": 1,
        "BPF": 0,
        "CC": "aarch64-linux-gnu-gcc",
        "CPPFLAGS": f"-I{root}/usr/include",
        "LDFLAGS": f"-L{libraries}",
        "PKG_CONFIG": f"env PKG_CONFIG_LIBDIR={libraries}/pkgconfig pkg-config",
    }
    command = ["make", "-s", "-j2", "static", *(f"{k}={v}" for k, v in settings.items())]
    subprocess.run(command, cwd=ROOT, check=True)
    return Spectoll(out / "spectoll-static")


def assert_alike(spectoll, arm64, *args):
    here, there = spectoll(*args, code=None), arm64(*args, code=None, prefix=QEMU)
    assert here.returncode != 2, here.stderr
    assert here.stdout
    assert (there.returncode, there.stdout) == (here.returncode, here.stdout)


@pytest.mark.parametrize("name", RESULTS)
@pytest.mark.parametrize("command", ["show", "rebuild"])
def test_a_result_reads_the_same(spectoll, arm64, command, name):
    assert_alike(spectoll, arm64, command, RELEASED / name)


def test_a_comparison_is_the_same(spectoll, arm64):
    assert_alike(spectoll, arm64, "compare", RELEASED / "run.json", RELEASED / "arms.json")


def test_a_paste_reads_the_same(spectoll, arm64, tmp_path):
    (tmp_path / "paste").write_text(PASTE)
    assert_alike(spectoll, arm64, "status", "--from", tmp_path / "paste")


@pytest.mark.parametrize(
    "command", ["run", "selftest", "status", "list", "app -- true", "profile -- true", "try a.S"]
)
def test_measuring_needs_x86_64(arm64, command):
    assert "needs x86-64" in arm64.refuses(*command.split(), prefix=QEMU)
