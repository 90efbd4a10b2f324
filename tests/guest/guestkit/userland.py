"""Another Debian suite's programs: a compiler for newer kernels' headers, and its QEMU."""

from pathlib import Path

from . import cache, debian, host

_TOOLS = (
    "base-files bash coreutils dash diffutils findutils grep sed mawk make gcc binutils"
    " libelf1t64 libdw1t64 libssl3t64 kmod"
)

# In a mount namespace of its own, so no mount outlives the command or needs real root.
_ENTER = """
tree=$1 cache=$2; shift 2
mkdir -p "$tree$cache"
mount --bind "$cache" "$tree$cache"
mount --rbind /dev "$tree/dev"
mount --rbind /proc "$tree/proc"
exec /usr/sbin/chroot "$tree" /usr/bin/env -i PATH=/usr/bin:/usr/sbin "$@"
"""


def _unpack(name: str, tree: Path) -> None:
    suite = debian.Suite(name)
    suite.unpack(suite.closure(*_TOOLS.split()), tree)
    # The one link that a maintainer script would have made and Kbuild needs.
    (tree / "usr/bin/awk").symlink_to("mawk")


def prefix(name: str) -> host.Command:
    """Words that run the command after them in suite `name`, with the cache at its usual path."""
    tree = cache.entry(f"userland/{name}", lambda tree: _unpack(name, tree))
    return ["unshare", "--map-root-user", "--mount", "sh", "-ec", _ENTER, "sh", tree, cache.root()]


def qemu(name: str) -> Path:
    """A script that runs suite `name`'s QEMU on this machine's files."""

    def unpack(tree: Path) -> None:
        suite = debian.Suite(name)
        suite.unpack(suite.closure("qemu-system-x86"), tree)
        libraries = tree / "usr/lib/x86_64-linux-gnu"
        script = tree / "qemu"
        script.write_text(
            f"#!/bin/sh\nexec {libraries}/ld-linux-x86-64.so.2 --library-path {libraries} "
            f'{tree}/usr/bin/qemu-system-x86_64 "$@" '
            f"-L {tree}/usr/share/qemu -L {tree}/usr/share/seabios\n"
        )
        script.chmod(0o755)

    return cache.entry(f"userland/qemu-{name}", unpack) / "qemu"
