#!/usr/bin/env bash
# Makes the virtual box's boot image: the base system, the package, and the rig's own few.
set -euo pipefail
rig=$1 package=$2 stand_ins=$3
here=$(dirname "$0")
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

install -D -m 644 -t "$root/root" "$package"
install -D "$stand_ins" "$root/usr/bin/stand-ins"
install "$here/init.sh" "$root/init"
install -D -m 644 -t "$root/etc/systemd/system" "$here/rig.service"
chmod 755 "$root"
{ cat "$rig/base.cpio"; (cd "$root" && find . | cpio -o -H newc -R 0:0 --quiet); } >"$rig/boot.cpio"
