"""Machines of our own making, in the kernel's wordings, and ways to print them."""

import json
import textwrap

from fakeroot import SKYLAKE

SYSFS = "/sys/devices/system/cpu/vulnerabilities"
SRSO = "spec_rstack_overflow"
ITS = "indirect_target_selection"
CLEAR = "Mitigation: Clear CPU buffers"
EIBRS = "Mitigation: Enhanced / Automatic IBRS"
MODES = "; IBPB: conditional; STIBP: disabled; RSB filling; BHI: Not affected"

UNAFFECTED = dict.fromkeys([*SKYLAKE, ITS, "tsa"], "Not affected")
ZEN3 = UNAFFECTED | {
    SRSO: "Mitigation: Safe RET",
    "spec_store_bypass": SKYLAKE["spec_store_bypass"],
    "spectre_v1": SKYLAKE["spectre_v1"],
    "spectre_v2": "Mitigation: Retpolines" + MODES,
    "tsa": CLEAR + ": user/kernel boundary",
}
CASCADE_LAKE = UNAFFECTED | {
    ITS: "Mitigation: Aligned branch/return thunks",
    "mmio_stale_data": CLEAR + "; SMT vulnerable",
    "retbleed": "Mitigation: Enhanced IBRS",
    "spec_store_bypass": SKYLAKE["spec_store_bypass"],
    "spectre_v1": SKYLAKE["spectre_v1"],
    "spectre_v2": EIBRS
    + "; IBPB: conditional; PBRSB-eIBRS: SW sequence; BHI: SW loop, KVM: SW loop",
    "tsx_async_abort": "Mitigation: TSX disabled",
}


def as_grep(files, prefix=SYSFS + "/"):
    return "".join(f"{prefix}{name}:{text}\n" for name, text in files.items())


def lscpu_pairs(files):
    for name, text in files.items():
        shown = text
        if text.startswith("Mitigation:"):
            shown = "Mitigation;" + text.removeprefix("Mitigation:").replace(":", "")
        yield name.replace("_", " ").capitalize() + ":", shown


def as_flat(files):
    return "".join(f"{'Vulnerability ' + name:42}{text}\n" for name, text in lscpu_pairs(files))


def as_tree(files, width=1000):
    """Wraps inside words, as lscpu does in a narrow terminal."""
    lines = ["Vulnerabilities:"]
    for name, text in lscpu_pairs(files):
        for start in range(0, len(text), width):
            lines.append(f"  {'' if start else name:28}{text[start : start + width]}")
    return "\n".join(lines) + "\n"


def as_json(files, tree=False):
    pairs = lscpu_pairs(files)
    if tree:
        children = [{"field": name, "data": text} for name, text in pairs]
        fields = [{"field": "Vulnerabilities:", "data": None, "children": children}]
    else:
        fields = [{"field": "Vulnerability " + name, "data": text} for name, text in pairs]
    return json.dumps({"lscpu": fields}, indent=3) + "\n"


def in_prose(text):
    return (
        "Hi, since the update everything is slow.\nMeltdown: is that it?\n"
        "Vulnerability report: below. Another box says Meltdown: Vulnerable, though.\n"
        f"user@host:{SYSFS}$ lscpu\n```\n{text}```\nVulnerable or not, thanks.\n"
    )


# What may happen to a paste on its way; none of it may change what is read.
MANGLINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf16be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf16_no_bom": lambda text: text.encode("utf-16-le"),
    "quoted": lambda text: textwrap.indent(text, "> ").encode(),
    "quoted_twice": lambda text: textwrap.indent(text, ">> \t").encode(),
    "comment": lambda text: textwrap.indent(text, " * ").encode(),
    "prose": lambda text: in_prose(text).encode(),
    "prompt": lambda text: f"$ grep . {SYSFS}/*\n{text}[root@host ~]# ".encode(),
    "no_break_spaces": lambda text: text.replace(" ", "\u00a0").encode(),
    "latin1_spaces": lambda text: text.replace(" ", "\u00a0").encode("latin-1", "replace"),
    "spaces_collapsed": lambda text: "\n".join(
        " ".join(line.split()) for line in text.splitlines()
    ).encode(),
    "no_final_newline": lambda text: text.rstrip().encode(),
    "twice": lambda text: (text + "\n" + text).encode(),
}


def as_phoronix(files, separator=" + "):
    """As openbenchmarking.org shows it, without commas and with some words shortened."""
    entries = []
    for name, text in files.items():
        shown = text.replace("Mitigation: ", "Mitigation of ").replace(",", "")
        shown = shown.replace("Speculative Store Bypass", "SSB").replace("CPU ", "")
        entries.append(f"{name}: {shown.replace(' + ', ' plus ')}")
    return "Security Notes: " + separator.join(entries) + "\n"


def as_inxi(files, width=1000):
    entries = (
        f"Type: {name} {'mitigation' if text.startswith('Mitigation') else 'status'}: "
        + text.replace("Mitigation: ", "")
        for name, text in files.items()
    )
    block = textwrap.fill("Vulnerabilities: " + " ".join(entries), width, break_on_hyphens=False)
    return textwrap.indent(block, "  ") + "\nGraphics:\n  Type: AGP\n"


CVES = {
    "l1tf": "2018-3620",
    "mds": "2018-12126",
    "meltdown": "2017-5754",
    "mmio_stale_data": "2022-21123",
    "retbleed": "2022-29901",
    "spec_store_bypass": "2018-3639",
    "spectre_v1": "2017-5753",
    "spectre_v2": "2017-5715",
    "tsa": "2024-36350",
    "tsx_async_abort": "2019-11135",
    SRSO: "2023-20569",
    ITS: "2024-28956",
}


def as_checker(files):
    return "".join(
        f"\033[1;34mCVE-{CVES[name]} aka 'A name'\033[0m\n"
        f"* Mitigated according to the /sys interface:  YES  ({text})\n"
        f"* Kernel supports it:  YES\n> STATUS:  NOT VULNERABLE  ({text})\n\n"
        for name, text in files.items()
    )


def as_log(messages, prefix="[    0.243178] "):
    return "".join(f"{prefix}{message}\n" for message in messages)


# A Skylake with TSX under 6.12, and a Zen 2 under 6.1.
SKYLAKE_LOG = [
    "Linux version 6.12.0 (builder@host) (gcc 14.2.0) #1 SMP",
    "Kernel/User page tables isolation: enabled",
    "Spectre V1 : " + SKYLAKE["spectre_v1"],
    "Spectre V2 : Spectre BHI mitigation: SW BHB clearing on syscall and VM exit",
    "Spectre V2 : Mitigation: IBRS",
    "Spectre V2 : Spectre v2 / SpectreRSB: Filling RSB on context switch and VMEXIT",
    "RETBleed: Mitigation: IBRS",
    "Spectre V2 : mitigation: Enabling conditional Indirect Branch Prediction Barrier",
    "Spectre V2 : User space: Mitigation: STIBP via prctl",
    "Speculative Store Bypass: Mitigation: Speculative Store Bypass disabled via prctl and seccomp",
    "ITS: Mitigation: Aligned branch/return thunks",
    "MDS: " + CLEAR,
    "TAA: " + CLEAR,
    "MMIO Stale Data: " + CLEAR,
    "SRBDS: Mitigation: Microcode",
    "GDS: Mitigation: Microcode (locked)",
    "smpboot: CPU0: Intel(R) Core(TM) i7-6700 CPU @ 3.40GHz (family: 0x6, model: 0x5e)",
    "MDS CPU bug present and SMT on, data leak possible.",
]
ZEN2_LOG = [
    "Spectre V2 : Mitigation: Retpolines",
    "Spectre V2 : Spectre v2 / SpectreRSB mitigation: Filling RSB on context switch",
    "Spectre V2 : Spectre v2 / SpectreRSB : Filling RSB on VMEXIT",
    "Spectre V2 : Enabling Speculation Barrier for firmware calls",
    "RETBleed: Mitigation: untrained return thunk",
    "Spectre V2 : mitigation: Enabling always-on Indirect Branch Prediction Barrier",
    "Spectre V2 : Selecting STIBP always-on mode to complement retbleed mitigation",
    "Spectre V2 : User space: Mitigation: STIBP always-on protection",
    "Speculative Return Stack Overflow: IBPB-extending microcode not applied!",
    "Speculative Return Stack Overflow: Mitigation: safe RET, no microcode",
    "Spectre V2 : Update user space SMT mitigation: STIBP always-on",
]
