#!/bin/sh
# Stands in for grubby-bls 8.40, with the habits that matter to a one-shot entry:
# - entries sort newest first, and ours, which has no version, comes before all;
# - saved_entry is an id, a title or a position, and position 0 if it is unset;
# - a new entry's options begin with the first word of the default entry's;
# - a new entry always has an initrd line;
# - removing the default entry unsets saved_entry.
set -eu
boot=$SPECTOLL_LAB_ROOT/boot
entries=$boot/loader/entries

value() {
	sed -n "s/^$1 //p" "$entries/$2.conf"
}

saved=$(sed -n 's/^saved_entry=//p' "$boot/grub/grubenv")
default=
position=0
for id in $(find "$entries" -name '*.conf' -exec basename {} .conf \; | sort -r); do
	case ${saved:-0} in
	"$position" | "$id" | "$(value title "$id")") default=${default:-$id} ;;
	esac
	position=$((position + 1))
done

image='' title='' options='' initrd=''
for argument; do
	given=${argument#*=}
	case $argument in
	--default-kernel) [ -z "$default" ] || value linux "$default" ;;
	--add-kernel=*) image=${given#"$boot"} ;;
	--title=*) title=$given ;;
	--args=*) options=$given ;;
	--initrd=*) initrd=${given#"$boot"} ;;
	--remove-kernel=*)
		id=machine-${given##*/vmlinuz-}
		[ "$id" != "$default" ] || grub-editenv - unset saved_entry
		rm "$entries/$id.conf"
		;;
	*) exit 1 ;;
	esac
done

[ -n "$image" ] || exit 0
version=${image#/vmlinuz-}
inherited=$(value options "$default")
printf '%s\n' "title $title" "linux $image" "initrd ${initrd:-/initramfs-$version.img}" \
	"options ${inherited%% *} $options" >"$entries/machine-$version.conf"
