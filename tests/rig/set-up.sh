#!/usr/bin/env bash
# Makes the virtual box's kernel and base system in the given folder. It needs root, on Debian 12.
set -euo pipefail
mkdir -p "$1"
cd "$1"
rig=$PWD
rm -rf apt debs kernel modules root
mkdir -p apt/lists/partial apt/cache/archives/partial debs kernel modules

# Debian 12's own QEMU conflicts with the newer qemu-utils that some machines have.
backports=/etc/apt/sources.list.d/layerguard-rig.list
grep -rqs bookworm-backports /etc/apt/sources.list* || echo 'deb http://deb.debian.org/debian bookworm-backports main' >$backports
apt-get update -q || true
apt-get install -qy --no-install-recommends -t bookworm-backports qemu-system-arm qemu-user
apt-get install -qy --no-install-recommends gcc-aarch64-linux-gnu cpio kmod mmdebstrap e2fsprogs xz-utils

# A package list of its own, so that this machine's architectures stay as they are.
echo 'deb http://deb.debian.org/debian bookworm main' >apt/sources.list
apt=(-o Dir::State::Lists="$rig/apt/lists" -o Dir::Cache="$rig/apt/cache" -o Dir::State::status=/dev/null
    -o Dir::Etc::SourceList="$rig/apt/sources.list" -o Dir::Etc::SourceParts=- -o APT::Sandbox::User=root
    -o APT::Architectures::=amd64 -o APT::Architectures::=arm64)
apt-get "${apt[@]}" update -q
version=$(apt-cache "${apt[@]}" depends linux-image-arm64:arm64 | sed -n 's/.*Depends: linux-image-\(.*-arm64\).*/\1/p')
(cd debs && apt-get "${apt[@]}" download -q "linux-image-$version:arm64" "linux-headers-$version:arm64" \
    "linux-headers-${version%-arm64}-common" linux-kbuild-6.1 linux-source-6.1 v4l2loopback-dkms)
for package in debs/*.deb; do dpkg-deb -x "$package" kernel; done
cp "kernel/boot/vmlinuz-$version" vmlinuz

# Debian ships neither the loopback camera nor the simulated GPIO chip as a module.
cp kernel/usr/src/v4l2loopback-*/*.[ch] modules
tar -xf kernel/usr/src/linux-source-6.1.tar.xz -C modules --transform 's|.*/||' --occurrence \
    linux-source-6.1/{drivers/gpio/{gpio-sim.c,gpiolib.h},kernel/irq/irq_sim.c}
sed -i 's/handle_simple_irq(irq_to_desc(irqnum))/generic_handle_irq(irqnum)/; /^EXPORT_SYMBOL/d' modules/irq_sim.c
printf 'obj-m += v4l2loopback.o simulated-gpio.o\nsimulated-gpio-y := gpio-sim.o irq_sim.o\n' >modules/Kbuild
headers=$rig/kernel/usr/src/linux-headers-$version
sed -i "s| /usr/src| $rig/kernel/usr/src|" "$headers/Makefile"
make -s -C "$headers" M="$rig/modules" ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- CONFIG_DEBUG_INFO_BTF_MODULES= modules

# No arm64 program can run here, so the packages are only unpacked, and then listed as installed.
# shellcheck disable=SC2016 # The hook's own shell expands it.
mmdebstrap --quiet --variant=extract --skip=check/qemu,chroot/mount --arch=arm64 \
    --include=systemd,udev,kmod,libgcc-s1,base-passwd,mount,dash,busybox-static,apt,dpkg,adduser,perl-base,sudo,libc-bin \
    --extract-hook='for package in "$1"/var/cache/apt/archives/*.deb; do
        dpkg-deb --field "$package"; printf "Status: install ok installed\n\n"; done >status' bookworm root
mkdir -p root/var/lib/dpkg/{info,updates} root/var/log/apt
mv status root/var/lib/dpkg/status
echo 1 >root/var/lib/dpkg/info/format
awk '/^Package:/ { name = $2 } /^Multi-Arch: same/ { name = name ":arm64" } /^$/ { print name }' root/var/lib/dpkg/status |
    while read -r name; do touch "root/var/lib/dpkg/info/$name.list"; done
for duty in account auth password session session-noninteractive; do
    echo "${duty%-*} required pam_permit.so" >"root/etc/pam.d/common-$duty"
done
echo '127.0.0.1 localhost box' >root/etc/hosts
echo box >root/etc/hostname
touch root/etc/login.defs
cp root/usr/share/base-passwd/passwd.master root/etc/passwd
cp root/usr/share/base-passwd/group.master root/etc/group
echo 0123456789abcdef0123456789abcdef >root/etc/machine-id
for applet in $(qemu-aarch64 root/bin/busybox --list); do
    [ -e "root/bin/$applet" ] || [ -e "root/usr/bin/$applet" ] || [ -e "root/sbin/$applet" ] || ln -s busybox "root/bin/$applet"
done

install -D -t "kernel/lib/modules/$version/extra" modules/*.ko
depmod -b kernel "$version"
modprobe -d kernel -S "$version" --show-depends -a v4l2loopback simulated-gpio configfs vivid bochs ext4 crc32c_generic \
    virtio_pci virtio_blk virtio_console 9pnet_virtio 9p | sed -n 's|^insmod .*/\(lib/modules/[^ ]*\).*|\1|p' | sort -u |
    (cd kernel && cpio -pdm --quiet "$rig/root")
cp "kernel/lib/modules/$version"/modules.{order,builtin*} "root/lib/modules/$version"
depmod -b root "$version"

# The kernel takes several archives in a row, so each run adds only its own small one.
(cd root && find . -path './usr/share/*' ! -path './usr/share/dpkg*' ! -path './usr/share/perl5*' -prune -o -print | cpio -o -H newc --quiet) >base.cpio
rm -rf apt debs kernel modules root
chown -R "${SUDO_UID:-0}" .
