"""Real programs, compiled as the kernel is, and patched as its loader does."""

import re
from dataclasses import dataclass
from pathlib import Path

from guest.guestkit import cache, debian, host

SUITE = "bookworm"
DRIVERS = Path(__file__).with_name("thunk_trial")
COMPILE = [
    *("gcc", "-O2", "-fPIC", "-fvisibility=hidden", "-fcf-protection=none", "-fno-jump-tables"),
    *("-mfunction-return=thunk-extern", "-mindirect-branch=thunk-extern"),
    "-mindirect-branch-register",
]
REGISTERS = ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"]
REGISTERS += [f"r{number}" for number in range(8, 16)]
CALL, JMP = 0xE8, 0xE9


@dataclass(frozen=True)
class Program:
    package: str
    # A shell command that leaves the whole library in one.c, and its headers beside it.
    gather: str
    defines: tuple[str, ...]
    workloads: tuple[str, ...]


PROGRAMS = {
    "sqlite": Program(
        "sqlite3",
        "make -f $TREE/Makefile.linux-gcc TOP=$TREE sqlite3.c && mv sqlite3.c one.c",
        (),
        ("point select", "parsing a query"),
    ),
    "lua": Program(
        "lua5.4",
        "cp $TREE/src/*.[ch] . && rm lua.c luac.c && "
        "echo '#define DEB_HOST_MULTIARCH \"\"' >lua5.4-deb-multiarch.h && "
        "printf '#include \"%s\"\\n' l*.c >one.c",
        # The kernel has no jump tables. A fixed seed gives each copy the same hash tables.
        ("-DLUA_USE_JUMPTABLE=0", "-Dluai_makeseed(L)=0", "-DLUA_CORE=", "-DLUA_LIB="),
        ("sorting records", "compiling a script"),
    ),
    "mujs": Program("mujs", "cp $TREE/*.[ch] .", (), ("a JSON round trip",)),
}


def _compiled(name: str) -> Path:
    """A directory with the program's one.o and headers."""
    program = PROGRAMS[name]

    def fetch(into: Path) -> None:
        debian.Suite(SUITE, "source").unpack_source(program.package, into / "tree")

    def build(into: Path) -> None:
        print(f"  building {program.package} from Debian {SUITE}'s source, once", flush=True)
        tree = cache.entry(f"sources/{program.package}", fetch) / "tree"
        host.run(["env", f"TREE={tree}", "sh", "-c", program.gather], into)
        host.run([*COMPILE, *program.defines, "-c", "one.c"], into)

    inputs = [program.gather, *program.defines, *COMPILE, host.run(["gcc", "--version"])]
    return cache.entry(f"programs/{name}-{cache.digest(inputs)}", build)


def link(name: str, library: Path, *defines: str) -> Path:
    """The program, its driver and the thunks, as a shared library."""
    built = _compiled(name)
    parts = [DRIVERS / f"{name}.c", built / "one.o", DRIVERS / "thunks.S"]
    linking = ["-shared", "-Wl,-Bsymbolic,--emit-relocs,-z,now", "-o", library]
    host.run([*COMPILE, *defines, f"-I{built}", *linking, *parts, "-lm"])
    return library


def _plain_indirect(opcode: int, register: str) -> bytes:
    number = REGISTERS.index(register)
    prefix = b"\x41" if number >= 8 else b""
    if opcode == JMP:
        return (prefix + bytes([0xFF, 0xE0 | number & 7])).ljust(5, b"\xcc")
    return prefix + bytes([0xFF, 0xD0 | number & 7]) + (b"\x66\x90" if prefix else b"\x0f\x1f\x00")


def patch(library: Path, copy: Path, *, safe_ret: bool, retpolines: bool) -> Path:
    """Copies the library, with plain branches in place of the thunks that are not wanted."""
    image = bytearray(library.read_bytes())
    relocations = host.run(["readelf", "--relocs", "--wide", library])
    pattern = r"^(\w+) +\w+ R_X86_64_\w+ +(\w+) __x86_(?:return_thunk|indirect_thunk_(\w+)) - 4$"
    for operand, thunk, register in re.findall(pattern, relocations, re.MULTILINE):
        site = slice(int(operand, 16) - 1, int(operand, 16) + 4)
        opcode, distance = image[site][0], int.from_bytes(image[site][1:], "little", signed=True)
        if opcode not in (CALL, JMP) or site.stop + distance != int(thunk, 16):
            raise SystemExit(f"{library} has no call or jump to a thunk at {site.start:#x}")
        if register and not retpolines:
            image[site] = _plain_indirect(opcode, register)
        elif not register and not safe_ret:
            image[site] = b"\xc3\xcc\xcc\xcc\xcc"
    copy.write_bytes(image)
    return copy
