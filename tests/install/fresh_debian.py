"""A minimal Debian with a copy of this checkout in it, as a new user would start."""

import shutil
from pathlib import Path

from guestkit import cache, debian, host
from harness import ROOT

# In namespaces of its own, so that no mount and no daemon outlives the command.
ENTER = """
tree=$1; shift
mount --rbind "$tree" "$tree"
mount --rbind /dev "$tree/dev"
mount --rbind /sys "$tree/sys"
mount -t proc proc "$tree/proc"
exec chroot "$tree" env -i PATH=/usr/sbin:/usr/bin HOME=/root "$@"
"""
APT = "DEBIAN_FRONTEND=noninteractive apt-get -qq --no-install-recommends"


class FreshDebian:
    """A context in which the tree exists, with make as its only extra package."""

    def __init__(self, path, suite="bookworm"):
        def bootstrap(tree):
            host.run(["debootstrap", "--variant=minbase", suite, tree, debian.mirror()])

        self.path = path
        host.run(["cp", "-a", cache.entry(f"fresh/{suite}", bootstrap), path])
        (path / "etc/apt/sources.list").write_text(debian.sources(suite))
        for name in ("etc/resolv.conf", "etc/hosts"):
            shutil.copy(Path("/", name), path / name)
        for name in host.run(["git", "ls-files"], cwd=ROOT).splitlines():
            (path / "spectoll" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, path / "spectoll" / name, follow_symlinks=False)

    def __enter__(self):
        self.run(f"{APT} update; {APT} install make")
        return self

    def __exit__(self, *_):
        shutil.rmtree(self.path)

    def run(self, script, user="root"):
        namespaces = ["unshare", "--mount", "--pid", "--fork", "--kill-child"]
        shell = ["runuser", "-u", user, "--", "sh", "-ec", f"cd /spectoll; {script}"]
        return host.run([*namespaces, "sh", "-ec", ENTER, "sh", self.path, *shell])
