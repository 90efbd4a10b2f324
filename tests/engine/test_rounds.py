"""A row's interval and its drift, by seeded simulation."""

import random

import pytest

from drivers import driver
from harness import ROOT

RUNS = 1000


@pytest.fixture(scope="module")
def rounds_of(tmp_path_factory):
    stats = sorted((ROOT / "user/stats").glob("*.c"))
    run = driver(
        tmp_path_factory.mktemp("rounds"),
        "engine/rounds_of.c",
        "engine/paired.c",
        "base/error.c",
        *stats,
    )
    return lambda runs: run(len(runs[0]), runs)


def simulate(count, memory):
    """Rounds around 100, each of which keeps that much of the one before."""
    rng = random.Random(count)
    runs = []
    for _ in range(RUNS):
        mood, rounds = rng.gauss(0, 1), []
        for _ in range(count):
            mood = memory * mood + rng.gauss(0, (1 - memory**2) ** 0.5)
            rounds.append(100 + 3 * mood)
        runs.append(rounds)
    return runs


@pytest.mark.parametrize(("count", "memory"), [(6, 0), (24, 0), (150, 0), (150, 0.8)])
def test_the_interval_holds_the_median_even_if_neighbours_are_alike(rounds_of, count, memory):
    found = rounds_of(simulate(count, memory))
    assert sum(low <= 100 <= high for _, low, high, _ in found) >= 0.94 * RUNS


@pytest.mark.parametrize("count", [24, 150])
def test_scatter_alone_is_seldom_drift(rounds_of, count):
    assert sum(drift > 0 for *_, drift in rounds_of(simulate(count, 0))) <= 0.02 * RUNS


def test_a_few_rounds_at_another_level_leave_the_interval_narrow(rounds_of):
    rng = random.Random(2)
    runs = [
        [rng.gauss(130 if rng.random() < 0.15 else 100, 0.1) for _ in range(30)]
        for _ in range(RUNS)
    ]
    assert sum(high < 101 for _, _, high, _ in rounds_of(runs)) > 0.85 * RUNS


def test_a_step_is_drift(rounds_of):
    rng = random.Random(1)
    rounds = [level + rng.gauss(0, 5) for level in [1235] * 50 + [1690] * 70]
    assert rounds_of([rounds])[0][3] == pytest.approx(1690 / 1235 - 1, abs=0.01)


@pytest.mark.parametrize(
    ("rounds", "has_cycles"),
    [
        ([(1, 1)] * 8 + [(0, 0)] * 100, 1),
        ([(1, 0)] * 8 + [(0, 1)] * 100, 0),
        ([(0, 1)] * 3 + [(0, 0)] * 2, 1),
    ],
    ids=["busy sibling", "folded adds", "never quiet"],
)
def test_only_the_rounds_that_count_decide_whether_a_row_has_cycles(tmp_path, rounds, has_cycles):
    assert driver(tmp_path, "engine/cycles_of.c", "engine/job.c")("", rounds) == [[has_cycles]]


NEAR = [(230 + 10 * i, 380 - 10 * i) for i in range(15)]
FAR = [(1000 + 5 * i, 1100) for i in range(20)]


@pytest.fixture(scope="module")
def distance_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("distance")
    return driver(folder, "engine/distance_of.c", "engine/job.c", "engine/plateau.c")


@pytest.mark.parametrize(
    ("counted", "others"),
    [(NEAR, []), (NEAR[:6], FAR), (FAR, NEAR[:5]), (NEAR, [(250, 1050), (1050, 250), (90, 95)])],
    ids=["one level", "nearest", "too few are near", "moved or stray"],
)
def test_rounds_on_two_cores_count_at_one_distance(distance_of, counted, others):
    assert distance_of("", others + counted) == [[0] * len(others) + [1] * len(counted)]


@pytest.mark.parametrize(
    ("budget", "planned", "limits"), [(0, 13, [14, 24, 48]), (10, 6, [10, 10, 10])]
)
def test_time_goes_to_the_rows_that_gain_from_it(tmp_path, budget, planned, limits):
    share_of = driver(tmp_path, "engine/share_of.c", "engine/share.c")
    found, shares = share_of(budget, [[0.001, 0.01, 0.1]] * 20)
    exact, middling, unsteady = shares[:3]
    assert middling > exact == unsteady > 0
    assert [*found, sum(shares)] == pytest.approx([*limits, planned], rel=1e-4)
