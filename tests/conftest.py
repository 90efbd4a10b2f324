"""Fixtures that every area shares, and the rule that a skipped test fails CI."""

import os
from pathlib import Path

import pytest

from harness import BUILD, ROOT, Spectoll

CORPUS = ROOT.parent / "shared" / "corpus"
NO_CORPUS = "the corpus of real outputs is absent"
# spectoll_lab asks the binary about boot options, also when a test imports it.
os.environ["SPECTOLL"] = str(BUILD / "spectoll")


@pytest.fixture(scope="session")
def spectoll():
    return Spectoll(BUILD / "spectoll")


@pytest.fixture(scope="session")
def spectoll_asan():
    """The same program under ASan and UBSan; a finding fails the test."""
    return Spectoll(BUILD / "spectoll-asan")


@pytest.fixture(scope="session")
def corpus() -> Path:
    if not CORPUS.is_dir():
        pytest.skip(NO_CORPUS)
    return CORPUS


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") and NO_CORPUS not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"skipped, which CI does not allow: {report.longrepr}"
    return report
