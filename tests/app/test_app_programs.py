"""The metrics against Debian's own sysbench, fio and redis-benchmark."""

import json
import re
import tempfile

import pytest
from apps import by_arm

FIO = "fio --ioengine=null --thread --size=4M"


@pytest.fixture
def measure(spectoll, tmp_path):
    """Gives the result, and what the program printed."""

    def run(metric, script, *options, code=0):
        # The status is tee's, so only the output can tell of an abort.
        words = ["--rounds=1", "--metric", metric, *options, "sh", "-c", f"{script} 2>&1 | tee out"]
        result = spectoll.json("app", *words, cwd=tmp_path, code=code)
        return result["results"][0], result.get("warnings", []), (tmp_path / "out").read_text()

    return run


@pytest.fixture
def redis():
    """The client's words, and the options that start a private server for it."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        server = f"redis-server --port 0 --unixsocket {folder}/s --save '' --dir {folder}"
        wait = f"until redis-cli -s {folder}/s ping; do sleep 0.05; done"
        yield f"redis-benchmark -s {folder}/s -n 3000", ["--setup", f"{server} & {wait}"]


@pytest.mark.parametrize(
    ("test", "pattern"),
    [
        ("cpu --events=100", r"events per second: +(\S+)"),
        ("memory --memory-total-size=1M", r"\((\S+) per second"),
    ],
)
def test_sysbench(measure, test, pattern):
    row, warnings, out = measure("sysbench", f"sysbench {test} run")
    assert (row["value"], row["unit"]) == (float(re.search(pattern, out)[1]), "events/s")
    assert not warnings


def test_sysbench_without_a_rate_of_its_own(measure):
    row, _, out = measure("sysbench", "sysbench threads --events=20 run")
    assert row["value"] == pytest.approx(20 / float(re.search(r"total time: +(\S+)s", out)[1]))


def test_sysbench_limited_or_aborted(measure):
    _, warnings, _ = measure("sysbench", "sysbench cpu --rate=200 --time=1 run")
    assert "rate-limited" in warnings[0]
    row, _, _ = measure("sysbench", "sysbench fileio --file-test-mode=rndrd run", code=2)
    assert "aborted" in row["reason"]


def test_fio_in_both_formats(measure):
    jobs = f"{FIO} --name=a --rw=randrw --numjobs=2"
    row, warnings, out = measure("fio:write", f"{jobs} --output-format=normal,json")
    report, _ = json.JSONDecoder().raw_decode(out[out.index("{") :])
    assert row["value"] == pytest.approx(sum(job["write"]["iops"] for job in report["jobs"]))
    assert not warnings
    row, _, out = measure("fio", jobs)
    printed = re.findall(r"read: IOPS=([\d.]+)([kM]?),", out)
    assert len(printed) == 2
    total = sum(float(number) * {"": 1, "k": 1e3, "M": 1e6}[suffix] for number, suffix in printed)
    assert (row["value"], row["unit"]) == (pytest.approx(total), "read IOPS")


@pytest.mark.parametrize("version", [2, 3, 4, 5])
def test_fio_terse_lines_agree_with_its_json(measure, tmp_path, version):
    jobs = f"{FIO} --name=a --rw=randrw --numjobs=2 --terse-version={version}"
    both = tmp_path / "both"
    row, warnings, _ = measure(
        "fio:write", f"{jobs} --output-format=terse,json --output={both}; grep '^[2-5];' {both}"
    )
    out = both.read_text()
    report, _ = json.JSONDecoder().raw_decode(out[out.index("{") :])
    assert row["value"] == pytest.approx(sum(j["write"]["iops"] for j in report["jobs"]), abs=2)
    assert not warnings


@pytest.mark.parametrize("layout", ["normal", "json", "terse"])
def test_fio_limited_or_aborted(measure, layout):
    job = f"--name=a --output-format={layout}"
    _, warnings, _ = measure("fio", f"{FIO} {job} --rate_iops=20000")
    assert "rate-limited" in warnings[0]
    full = f"fio --thread {job} --filename=/dev/full --size=1M --rw=write"
    assert "aborted" in measure("fio", full, code=2)[0]["reason"]


@pytest.mark.parametrize("layout", ["", "-q", "--csv"])
def test_redis_in_each_format(measure, redis, layout):
    client, server = redis
    row, warnings, out = measure("redis:SET", f"{client} -t set,get {layout}", *server)
    first = re.search(r'([\d.]+) requests per second|"SET","([\d.]+)"', out)
    assert (row["value"], row["unit"]) == (float(first[1] or first[2]), "SET requests/s")
    assert row["app"]["server_cpu_seconds"] is not None
    assert not warnings


def test_redis_refused_by_its_server(measure, redis):
    client, server = redis
    row, _, _ = measure("redis", f"{client} -q nosuchcommand", *server, code=2)
    assert row["status"] == "failed"
    assert "unknown command" in row["reason"]


def test_a_server_outside_the_arm_is_pointed_out(spectoll):
    words = ["--arm=ib", "--rounds=1", "--metric=redis", "echo", "GET: 5 requests per second"]
    result = spectoll.json("app", *words, code=4)
    measured = "value" in by_arm(result)["ib"]
    assert any("reaches only the client" in w for w in result.get("warnings", [])) == measured
