#!/bin/busybox sh
# shellcheck shell=sh
# The test host's initramfs: load the drivers, then enter the disk.
/bin/busybox --install -s /bin
mkdir -p /proc /root
mount -t proc proc /proc
mount -t devtmpfs devtmpfs /dev
for module in /modules/*; do
	insmod "$module"
done
mount -t ext4 /dev/vda2 /root
mount --move /dev /root/dev
if [ -e /root/boot/grub/grub.cfg ] && [ -e /root/usr/bin/python3 ]; then
	exec switch_root /root /lib/systemd/systemd
fi
exec switch_root /root /bin/busybox init
