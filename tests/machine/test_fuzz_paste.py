"""The paste reader under libFuzzer, ASan and UBSan."""

import json
import subprocess

import pytest
from machine_samples import CASCADE_LAKE, MANGLINGS, as_grep, as_json, as_tree

from fakeroot import SKYLAKE
from harness import ROOT

SOURCES = [
    "tests/machine/fuzz_paste.c",
    "user/base/*.c",
    "user/machine/cpus.c",
    "user/machine/idle_sibling.c",
    "user/machine/paste/*.c",
    "user/machine/root.c",
    "user/machine/topology.c",
    "user/mitigation/*.c",
    "user/model/inventory.c",
    "user/output/figure.c",
    "user/output/status.c",
    "user/output/table.c",
    "user/output/terminal.c",
    "user/result/codec*.c",
    "user/result/decode.c",
    "user/result/machine.c",
    "user/result/status.c",
]


@pytest.mark.deep
def test_no_paste_crashes_hangs_or_leaks(tmp_path):
    fuzzer, seeds = tmp_path / "fuzzer", tmp_path / "seeds"
    sources = [path for pattern in SOURCES for path in ROOT.glob(pattern)]
    flags = ["-g", "-O1", "-D_GNU_SOURCE", "-fsanitize=fuzzer,address,undefined"]
    flags += ["-fno-sanitize-recover=all", f"-I{ROOT / 'user'}"]
    libraries = ["-ljansson", "-lunistring", "-lm"]
    subprocess.run(["clang", *flags, *sources, *libraries, "-o", fuzzer], check=True)

    seeds.mkdir()
    own = {"vulnerabilities": SKYLAKE, "tunables": {"ibrs_enabled": 1, "ssbd_enabled": 2}}
    texts = [as_grep(SKYLAKE), as_json(SKYLAKE), json.dumps({"machine": own})]
    texts.append("Flags: fpu p\n       ti\n" + as_tree(CASCADE_LAKE, 23))
    for name, mangle in MANGLINGS.items():
        for index, text in enumerate(texts):
            (seeds / f"{name}{index}").write_bytes(mangle(text))
    options = ["-seed=1", "-max_total_time=60", "-timeout=20", "-print_final_stats=1"]
    subprocess.run([fuzzer, seeds, *options], cwd=tmp_path, check=True)
