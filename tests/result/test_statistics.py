"""The arithmetic against SciPy, and the verdicts' error rates by seeded simulation."""

import ctypes
import math
from ctypes import POINTER, byref, c_double, c_size_t

import numpy as np
import pytest
from scipy import stats

from harness import BUILD

INCONCLUSIVE, SAME, SLOWER, FASTER = range(1, 5)
TRIALS = 1000
# The rates are estimates: a true 5% stays under this in 99 seeds of 100.
FIVE_PERCENT = stats.binom.ppf(0.99, TRIALS, 0.05) / TRIALS
DOUBLES = np.ctypeslib.ndpointer(np.float64, flags="C")


@pytest.fixture(scope="module")
def lib():
    lib = ctypes.CDLL(str(BUILD / "libjudge.so"))
    for name in ("mean", "stddev", "median", "quantile", "t_quantile", "trimmed_mean"):
        getattr(lib, f"stats_{name}").restype = c_double
    for name in ("sort", "mean", "stddev", "median"):
        getattr(lib, f"stats_{name}").argtypes = [DOUBLES, c_size_t]
    lib.stats_quantile.argtypes = [DOUBLES, c_size_t, c_double]
    lib.stats_trimmed_mean.argtypes = [DOUBLES, c_size_t, POINTER(c_double)]
    lib.stats_t_quantile.argtypes = [c_double, c_double]
    lib.stats_median_interval.argtypes = [DOUBLES, c_size_t, POINTER(c_double), POINTER(c_double)]
    sizes = np.ctypeslib.ndpointer(np.uint64)
    lib.judge.argtypes = [DOUBLES, sizes, c_size_t, c_size_t, c_double, c_size_t, DOUBLES]
    return lib


@pytest.fixture(scope="module")
def spread(lib):
    return c_double.in_dll(lib, "run_spread").value


@pytest.mark.parametrize("count", [2, 3, 6, 7, 100, 5001])
def test_summaries_match_numpy(lib, count):
    values = np.random.default_rng(count).normal(1e9, 3, count)
    assert lib.stats_mean(values, count) == pytest.approx(values.mean(), rel=1e-13)
    assert lib.stats_stddev(values, count) == pytest.approx(values.std(ddof=1), rel=1e-6)
    expected = np.sort(values)
    lib.stats_sort(values, count)
    assert (values == expected).all()
    assert lib.stats_median(values, count) == pytest.approx(np.median(values), abs=1e-6)
    for fraction in (0, 0.1, 0.75, 1):
        quantile = np.quantile(values, fraction)
        assert lib.stats_quantile(values, count, fraction) == pytest.approx(quantile, abs=1e-6)


@pytest.mark.parametrize("count", [2, 4, 5, 30, 1001])
def test_the_trimmed_mean_matches_scipy(lib, count):
    random = np.random.default_rng(count)
    sides, errors = np.sort(random.lognormal(9, 1, (2, count))), (c_double(), c_double())
    means = [
        lib.stats_trimmed_mean(side, count, byref(error))
        for side, error in zip(sides, errors, strict=True)
    ]
    assert means == pytest.approx(stats.trim_mean(sides, 0.2, axis=1))
    yuen = stats.ttest_ind(*sides, trim=0.2, equal_var=False).statistic
    assert (means[0] - means[1]) / math.hypot(*(e.value for e in errors)) == pytest.approx(yuen)


def test_too_few_values_give_nan(lib):
    one = np.ones(1)
    assert math.isnan(lib.stats_mean(one, 0))
    assert math.isnan(lib.stats_median(one, 0))
    assert math.isnan(lib.stats_stddev(one, 1))
    error = c_double()
    assert math.isnan(lib.stats_trimmed_mean(one, 0, byref(error)))
    assert lib.stats_trimmed_mean(one, 1, byref(error)) == 1
    assert math.isnan(error.value)
    assert math.isnan(lib.stats_t_quantile(0.975, 0))


def test_t_quantiles_match_scipy(lib):
    for freedom in (1, 1.3, 2, 3.7, 4, 8, 30, 1998, 1e5, 1e8, math.inf):
        for probability in (1e-7, 0.0005, 0.025, 0.3, 0.5, 0.6, 0.975, 0.9999):
            expected = pytest.approx(stats.t.ppf(probability, freedom), rel=1e-6, abs=1e-9)
            assert lib.stats_t_quantile(probability, freedom) == expected


def test_the_median_interval_is_the_narrowest_that_covers(lib):
    for count in [*range(1, 60), 1100, 20000]:
        low, high = c_double(), c_double()
        lib.stats_median_interval(np.arange(float(count)), count, byref(low), byref(high))
        if count < 6:
            assert math.isnan(low.value)
            continue
        assert low.value + high.value == count - 1
        assert stats.binom.cdf(low.value, count, 0.5) <= 0.025
        assert stats.binom.cdf(low.value + 1, count, 0.5) > 0.025


def judge(lib, before, after, boots=None, error=0.0, table=1):
    values = np.concatenate([before, after])
    boots = np.array(boots or [1] * len(values), np.uint64)
    change = np.zeros(3)
    return lib.judge(values, boots, len(before), len(after), error, table, change), change


@pytest.mark.parametrize("table", [1, 20])
def test_equal_spreads_give_the_t_interval_of_the_logarithms(lib, table):
    noise = np.random.default_rng(1).normal(0, 0.02, 6)
    before, after = 1000 * np.exp(noise), 1100 * np.exp(noise[::-1])
    test = stats.ttest_ind(np.log(after), np.log(before))
    expected = [0.1, *np.expm1(test.confidence_interval(1 - 0.05 / table))]
    assert judge(lib, before, after, table=table)[1] == pytest.approx(expected)


def test_unequal_spreads_give_an_interval_near_welchs(lib):
    random = np.random.default_rng(2)
    before, after = random.normal(1000, 2, 30), random.normal(1000, 40, 8)
    welch = stats.ttest_ind(np.log(after), np.log(before), equal_var=False).confidence_interval()
    _, (_, low, high) = judge(lib, before, after)
    assert 0.98 < (math.log1p(high) - math.log1p(low)) / (welch.high - welch.low) < 1.05


def simulate(lib, counts, noise, slowdown=0.0, by_boot=False, table=1):
    """The share of each verdict. Each run's own interval claims a fifth of the noise."""
    random = np.random.default_rng([*counts, table])
    noise = np.broadcast_to(noise, 2)
    boots = list(range(1, sum(counts) + 1)) if by_boot else None
    verdicts = [
        judge(
            lib,
            1000 * np.exp(random.normal(0, noise[0], counts[0])),
            1000 * np.exp(random.normal(0, noise[1], counts[1])) * (1 + slowdown),
            boots,
            min(noise) / 5,
            table,
        )[0]
        for _ in range(TRIALS)
    ]
    return np.bincount(verdicts, minlength=5) / TRIALS


SMALL = [(1, 1), (1, 2), (2, 1), (2, 2), (1, 5), (2, 5), (3, 3), (3, 10), (5, 5)]


@pytest.mark.parametrize("by_boot", [False, True], ids=["runs", "boots"])
@pytest.mark.parametrize("counts", SMALL, ids=str)
def test_seven_percent_is_caught_and_nothing_else(lib, spread, counts, by_boot):
    idle = simulate(lib, counts, spread, by_boot=by_boot)
    assert idle[SLOWER] + idle[FASTER] <= FIVE_PERCENT
    assert simulate(lib, counts, spread, 0.07, by_boot)[SLOWER] >= 0.9


@pytest.mark.parametrize(("by_boot", "table"), [(False, 1), (True, 1), (False, 20)])
def test_five_a_side_catch_two_and_a_half_percent(lib, by_boot, table):
    assert simulate(lib, (5, 5), 0.005, 0.025, by_boot, table)[SLOWER] >= 0.9


@pytest.mark.parametrize("counts", [(1, 1), (1, 2), (2, 2)], ids=str)
def test_a_second_run_does_not_blind_a_large_table(lib, spread, counts):
    assert simulate(lib, counts, spread, 0.07, table=40)[SLOWER] >= 0.9


@pytest.mark.parametrize(
    ("counts", "noise"),
    [((1, 5), 0.03), ((3, 3), 0.03), ((2, 10), 0.03), ((5, 5), (0.03, 0.002)), ((10, 10), 0.03)],
    ids=str,
)
def test_enough_boots_show_a_spread_beyond_the_allowance(lib, counts, noise):
    idle = simulate(lib, counts, noise, by_boot=True)
    assert idle[SLOWER] + idle[FASTER] <= FIVE_PERCENT


@pytest.mark.parametrize(("counts", "table"), [((5, 5), 1), ((3, 3), 50)], ids=str)
def test_a_real_slowdown_is_hardly_ever_called_the_same(lib, counts, table):
    assert simulate(lib, counts, 0.005, 0.011, table=table)[SAME] <= 0.025


def test_many_runs_in_few_boots_do_not_narrow_the_interval(lib):
    """Pooling these 60 runs would raise an alarm in most trials."""
    random = np.random.default_rng(3)
    boots = [boot for boot in range(1, 7) for _ in range(10)]
    alarms = 0
    for _ in range(TRIALS):
        values = 1000 * np.exp(random.normal(0, 0.02, 6).repeat(10) + random.normal(0, 0.005, 60))
        alarms += judge(lib, values[:30], values[30:], boots)[0] in (SLOWER, FASTER)
    assert alarms / TRIALS <= FIVE_PERCENT
