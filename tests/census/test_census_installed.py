"""The census as pip installs it, far from the checkout."""

import json
import shutil
import subprocess
import sys

from censuskit import DEEP

import guestkit
from harness import BUILD, ROOT

pytestmark = DEEP


def test_an_installed_copy_counts_and_reports(tmp_path):
    source, venv, work = (tmp_path / name for name in ("source", "venv", "a, b"))
    leftovers = shutil.ignore_patterns("__pycache__", "*.egg-info", "*.o", "*.ko", ".*")
    for name in ("tools", "kmod"):
        shutil.copytree(ROOT / name, source / name, symlinks=True, ignore=leftovers)
    for name in ("pyproject.toml", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "--no-compile"]
    subprocess.run(["env", "-u", "PYTHONPATH", *pip, *source.glob("dist/*.whl")], check=True)
    shutil.rmtree(source)

    work.mkdir()
    shutil.copy(BUILD / "spectoll-static", work / "spectoll")
    env = {"PATH": f"{work}:/usr/bin:/bin", "HOME": work, "TMPDIR": work}
    for words in (
        ["census", "--kernel", guestkit.stock("6.12").image, "-o", "census.json"],
        ["report", "census.json", "-o", "report.html"],
    ):
        subprocess.run([venv / "bin/spectoll-lab", *words], cwd=work, env=env, check=True)
    assert list(work.glob(".cache/spectoll/census-*.so"))
    getppid = json.loads((work / "census.json").read_text())["operations"][0]
    assert str(getppid["counts"]["instructions"]) in (work / "report.html").read_text()
