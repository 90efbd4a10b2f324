"""The counts that the model estimates from, where it has none of the running kernel."""

import pytest
import reference_table
from censuskit import DEEP, ENV

from harness import ROOT

TABLE = reference_table.parse((ROOT / "user/model/reference_counts.inc").read_text())


def series(release):
    return ".".join(release.split(".")[:2]) + "-rt" * ("-rt-" in release)


def miss(release, member):
    """How far its branches lie outside the range of the other releases, as a share of the bound."""
    own = sum(TABLE[release][member])
    others = [
        sum(row[member])
        for name, row in TABLE.items()
        if series(name).removesuffix("-rt") != series(release).removesuffix("-rt")
    ]
    nearest = min(max(own, min(others)), max(others))
    return abs(own - nearest) / nearest


def test_the_other_releases_predict_each_one():
    assert len(TABLE) == len(reference_table.KERNELS)
    missed = {
        (series(release), member)
        for release, row in TABLE.items()
        for member in row
        if miss(release, member) >= 0.25
    }
    # docs/figures.md states these two limits.
    assert missed <= {("5.10", "fault"), ("7.3", "schedule")}


@pytest.mark.parametrize(
    "name", [pytest.param(each, marks=DEEP) for each in reference_table.KERNELS]
)
def test_the_table_is_fresh(name, monkeypatch):
    """`make census-reference` renews it. A point release may move a count a little."""
    monkeypatch.setenv("PYTHONPATH", ENV["PYTHONPATH"])
    release, row = reference_table.count(name)
    saved = {series(each): row for each, row in TABLE.items()}[series(release)]
    for member, pair in row.items():
        assert pair == pytest.approx(saved[member], rel=0.05, abs=0.5), member
