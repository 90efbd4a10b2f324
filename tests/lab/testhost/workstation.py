"""What the test host needs in order to sweep itself: systemd as init, Python, and PAM's motd."""

import shutil
import sys

from guestkit import host

PACKAGES = " libpam-modules libstdc++6 python3 "
WHEELS = ["jinja2", "matplotlib", "msgspec", "rich"]
SITE = "usr/local/lib/python3.11/dist-packages"
FILES = {
    "etc/systemd/system/ssh.service": """\
[Service]
RuntimeDirectory=sshd
ExecStartPre=/bin/busybox ip address add 10.0.2.15/24 dev eth0
ExecStartPre=/bin/busybox ip link set eth0 up
ExecStart=/usr/sbin/sshd -D -o UsePAM=yes -o PrintMotd=no
""",
    # The last line is Debian's own.
    "etc/pam.d/sshd": """\
auth required pam_permit.so
account required pam_permit.so
session required pam_permit.so
session optional pam_motd.so noupdate
""",
    "etc/pam.d/other": "",
    "etc/systemd/journald.conf": "[Journal]\nStorage=volatile\nReadKMsg=no\nForwardToConsole=yes\n",
}
RECIPE = repr((PACKAGES, WHEELS, FILES))


def _add_python(tree):
    wanted = ("--python-version=3.11", "--only-binary=:all:", "--no-compile", *WHEELS)
    host.run([sys.executable, "-m", "pip", "install", "--target", tree / SITE, *wanted])
    for tests in list((tree / SITE).glob("**/tests")):
        shutil.rmtree(tests, ignore_errors=True)
    _compile(tree, tree / "usr/lib/python3.11", tree / SITE)


def _compile(tree, *folders):
    """Byte code by the guest's own Python, run here: emulated, it would take minutes."""
    libraries = tree / "lib/x86_64-linux-gnu"
    loader = (libraries / "ld-linux-x86-64.so.2", "--library-path", libraries)
    python = (*loader, tree / "usr/bin/python3.11", "-I")
    host.run([*python, "-m", "compileall", "-q", "-x", "/lib2to3/|/test/", *folders])


def furnish(tree):
    """Add it all to an unpacked Debian."""
    # An emulated boot is quick only without the usual services and generators.
    systemd = tree / "lib/systemd"
    for folder in (*systemd.glob("system/*.target.wants"), systemd / "system-generators"):
        shutil.rmtree(folder)
    for name, text in FILES.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text)
    wants = tree / "etc/systemd/system/multi-user.target.wants"
    wants.mkdir(exist_ok=True)
    (wants / "ssh.service").symlink_to("../ssh.service")
    _add_python(tree)
