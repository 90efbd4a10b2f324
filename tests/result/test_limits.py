"""A small file that would take gigabytes is refused before it is parsed, in C and in Python."""

import json

import pytest
from result_files import result

from spectoll_lab import jsonfile
from spectoll_lab.errors import LabError

LITTLE_MEMORY = ["prlimit", f"--as={200 << 20}"]


def padded(path, padding):
    path.write_text(json.dumps(result())[:-1] + f', "more": {padding}}}')
    return path


def empty_objects(count):
    return "[" + "{}," * count + "{}]"


@pytest.mark.parametrize(
    ("padding", "cause"),
    [
        (lambda: empty_objects(22_000_000), "4 million"),
        (lambda: "[" + "0," * 4_000_000 + "0]", "4 million"),
        (lambda: "[" * 64 + "]" * 64, "64 levels"),
        (lambda: " " * (64 << 20), "64 MiB"),
    ],
)
def test_both_readers_have_the_same_limits(spectoll, tmp_path, padding, cause):
    path = padded(tmp_path / "r.json", padding())
    assert cause in spectoll.refuses("show", path, prefix=LITTLE_MEMORY)
    with pytest.raises(LabError, match=cause):
        jsonfile.load(path)
    path.unlink()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_holds_no_values(spectoll, tmp_path, encoding):
    text = '\\"' + ",[{" * 1_500_000
    path = tmp_path / "r.json"
    path.write_text(json.dumps(result(more=[text, "\\", text])), encoding=encoding)
    assert spectoll.json("show", path)["more"] == jsonfile.load(path)["more"] == [text, "\\", text]


def test_running_out_of_memory_is_called_that(spectoll, tmp_path):
    path = padded(tmp_path / "r.json", empty_objects(1_900_000))
    assert "r.json: out of memory" in spectoll.refuses("show", path, prefix=LITTLE_MEMORY)
