#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# What the unit of a local sweep runs, and what removes it. It is copied to the state folder, and
# needs no Python to put the machine back.
set -u
PATH=$PATH:/usr/sbin:/usr/bin:/sbin:/bin
state=/var/lib/spectoll-lab
unit=spectoll-lab-sweep.service
units=/etc/systemd/system
notice=/run/motd.d/spectoll-lab

# The unit goes even if the entry will not. The state folder then stays, for another try.
remove() {
	rm -f "$units/multi-user.target.wants/$unit" "$units/$unit" || return
	sync
	if [ -d "$state/undo" ] && ! sh "$state/undo/agent/main.sh" disarm; then
		cat "$state/undo/out/disarm.log"
		return 1
	fi
	rm -rf "$state"
	sync
	systemctl daemon-reload || :
}

case ${1:-} in
remove) remove ;;
resume)
	mkdir -p "${notice%/*}" && cp "$state/notice" "$notice"
	log=$(readlink "$state/folder")/logs/sweep.log
	"$(cat "$state/python")" -I "$state/resume.py" >>"$log" 2>&1 && exit
	# A shutdown or --stop ends this shell too, so only a fault of the sweep's own gets here.
	printf '%s\n' "A sweep by spectoll-lab has given up. The reason is in" "  $log" >"$notice"
	if grep -q 'spectoll_lab\.kernel=' /proc/cmdline; then
		echo "This boot is one of the sweep's, so PROTECTIONS MAY BE OFF until you reboot." >>"$notice"
	fi
	# With the unit and the entry gone, this reboot can lead to no other.
	if remove && grep -q 'spectoll_lab\.kernel=' /proc/cmdline; then
		systemctl reboot
	fi
	;;
*) exit 2 ;;
esac
