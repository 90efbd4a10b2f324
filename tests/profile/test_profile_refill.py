"""From timed slices to the cost of a flush, on simulated workloads."""

import math
import random

import pytest

from drivers import build, feed


@pytest.fixture(scope="module")
def refill(tmp_path_factory):
    sources = ["profile/refill.c", "stats/stats.c", "stats/student.c", "result/reason.c"]
    sources += ["base/array.c", "base/error.c", "base/keep.c", "base/text.c"]
    folder = tmp_path_factory.mktemp("refill")
    driver = build(folder, "profile/refill_driver.c", *sources, libraries=["-lunistring"])

    def run(cpu_ns, *programs):
        """A program is its true number of slices, and those that were timed."""
        lines = [
            (index, before, round(ns))
            for index, (_, timed) in enumerate(programs)
            for before, ns in timed
        ]
        printed = feed(driver, [cpu_ns, *(count for count, _ in programs)], lines)
        *numbers, reason = printed.splitlines()
        found = zip(("low_ns", "high_ns", "flushes"), map(float, numbers), strict=True)
        return dict(found, reason=reason)

    return run


def slices(undisturbed, control, flushed, count=100):
    return [("u", undisturbed), ("c", control), ("f", flushed)] * count


def test_the_two_comparisons_are_the_ends(refill):
    found = refill(10e6, (1000, slices(10_000, 12_000, 17_000)))
    assert (found["low_ns"], found["high_ns"], found["flushes"]) == (5000, 7000, 100)
    assert found["reason"] == ""


def test_programs_weigh_by_their_slices_and_not_by_their_samples(refill):
    common, rare = slices(1000, 1000, 2000, 40), slices(50_000, 50_000, 71_000, 900)
    found = refill(59e5, (900, common), (100, rare))
    assert found["low_ns"] == found["high_ns"] == 0.9 * 1000 + 0.1 * 21_000


def test_stalled_slices_neither_move_nor_widen_the_range(refill):
    held = 0
    for seed in range(40):
        draw = random.Random(seed)
        timed = [
            (before, draw.gauss(ns, 1000) + (draw.random() < 0.1) * draw.uniform(0, 60_000))
            for before, ns in slices(20_000, 20_000, 30_000)
        ]
        found = refill(26e6, (1000, timed))
        held += found["low_ns"] <= 10_000 <= found["high_ns"]
        assert found["high_ns"] < 1.25 * found["low_ns"]
    assert held >= 37


@pytest.mark.parametrize(
    ("cpu_ns", "programs", "words"),
    [
        (10e6, [(1000, slices(10_000, 12_000, 17_000, 29))], "too few"),
        (10e6, [(700, slices(10_000, 12_000, 17_000)), (300, [])], "too few"),
        (1e9, [(1000, slices(1e6, 1e6, 1e6))], "too few short"),
        (40e6, [(1000, slices(300_000, 310_000, 350_000))], "batches"),
        (40e6, [(1000, slices(40_000, 280_000, 290_000))], "batches"),
    ],
    ids=["few samples", "a program never timed", "long slices", "biased", "work piles up"],
)
def test_samples_that_cannot_stand_for_the_workload_give_no_figure(refill, cpu_ns, programs, words):
    found = refill(cpu_ns, *programs)
    assert math.isnan(found["low_ns"]) and math.isnan(found["high_ns"])
    assert words in found["reason"]
