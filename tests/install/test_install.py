"""`make install`, and what it installs, used from outside the checkout."""

import re
import subprocess
import sys

import pytest

from harness import ROOT, Spectoll, rows

pytestmark = pytest.mark.xdist_group("install")


def make(*arguments):
    subprocess.run(["make", "-s", "-C", ROOT, *arguments], check=True, capture_output=True)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    stage = tmp_path_factory.mktemp("install") / "a stage"
    make("install", f"DESTDIR={stage}", "PREFIX=/opt/s")
    return stage / "opt/s"


def test_the_installed_binary_does_its_main_job(prefix):
    assert files_in(prefix) == {
        "bin/spectoll",
        "share/man/man1/spectoll.1",
        "share/man/man1/spectoll-lab.1",
        "share/bash-completion/completions/spectoll",
    }
    result = Spectoll(prefix / "bin/spectoll").json("run", "syscall", "--rounds", 1, cwd="/")
    assert result["breakdown"][0]["total"] == rows(result)["syscall.getppid"]["value"] > 0


def test_uninstall_removes_it_all(tmp_path):
    make("install", f"DESTDIR={tmp_path}")
    assert files_in(tmp_path)
    make("uninstall", f"DESTDIR={tmp_path}")
    assert not files_in(tmp_path)


def render(prefix, name):
    command = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=300n", name]
    done = subprocess.run(command, cwd=prefix / "share/man/man1", capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_lab_s_man_page_has_every_command_and_only_real_options(prefix):
    def lab_help(*command):
        words = [sys.executable, "-m", "spectoll_lab", *command, "--help"]
        return subprocess.check_output(words, cwd=ROOT / "tools", text=True)

    sections = re.split(r"\n   spectoll-lab (\w+)", render(prefix, "spectoll-lab.1"))[1:]
    sections = dict(zip(sections[::2], sections[1::2], strict=True))
    assert sorted(sections) == sorted(re.findall(r"^    (\w+) ", lab_help(), re.MULTILINE))
    for command, text in sections.items():
        options = re.compile(r"--[a-z][a-z-]+")
        assert set(options.findall(text)) <= set(options.findall(lab_help(command))), command


def test_the_man_page_has_every_command_and_option(prefix, spectoll):
    sections = re.split(r"\n   spectoll (\w+)", render(prefix, "spectoll.1"))[1:]
    sections = dict(zip(sections[::2], sections[1::2], strict=True))
    assert list(sections) == re.findall(r"^  (\w+) ", spectoll("--help").stdout, re.MULTILINE)
    for command, text in sections.items():
        for option in re.findall(r"--[a-z-]+", spectoll(command, "--help").stdout):
            assert option == "--help" or option in text


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("st", ["status"]),
        ("run --bu", ["--budget"]),
        ("run syscall.g", ["syscall.getppid"]),
        ("app --arm ss", ["ssbd"]),
        ("show x --format b", ["benchstat"]),
        ("app -- --ar", []),
        ("cost --format k", ["ktap", "kcidb"]),
        ("compare a b --format m", ["mail", "markdown"]),
        ("compare a b --format j", ["junit"]),
        ("compare a b --format c", []),
        ("help co", ["compare", "cost"]),
        ("run --counts s", []),
        ("try x.S --against seq.ver", ["seq.verw"]),
    ],
)
def test_completion(prefix, line, expected):
    script = """
        source "$1"; shift
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _spectoll "$1" "${@: -1}" "${@: -2:1}"
        echo "${COMPREPLY[@]}"
    """
    files = [prefix / "share/bash-completion/completions/spectoll", prefix / "bin/spectoll"]
    command = ["bash", "-c", script, "bash", *files, *line.split()]
    assert subprocess.check_output(command, text=True).split() == expected


def test_every_version_number_agrees(spectoll):
    version = spectoll("--version").stdout.split()[1]
    assert f'PACKAGE_VERSION="{version}"' in (ROOT / "kmod/dkms.conf").read_text()
    assert (ROOT / "packaging/debian/changelog").read_text().startswith(f"spectoll ({version})")
    assert re.findall(r"\nVersion: +(.*)", (ROOT / "packaging/spectoll.spec").read_text()) == [
        version
    ]
    assert f'"{version}"' in (ROOT / "tools/spectoll_lab/__init__.py").read_text()
