#!/bin/sh
# The virtual box's first process, and with `devices` its first service: what a real box has in hardware.
set -e
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
if [ "${1-}" != devices ]; then
    # Services get mount namespaces of their own, which the kernel's first file system does not allow.
    mkdir /box
    mount -t tmpfs -o mode=755 box /box
    mv /root /etc /usr /var /box
    cp -a /bin /init /lib /sbin /box
    mkdir /box/dev /box/proc /box/sys /box/run /box/tmp /box/share
    exec switch_root /box /lib/systemd/systemd --unit=rig.service
fi

modprobe -a virtio_pci virtio_blk virtio_console 9pnet_virtio 9p crc32c_generic ext4 configfs simulated-gpio bochs
modprobe v4l2loopback video_nr=11,12
mount -t 9p -o trans=virtio,msize=524288 share /share
mkdir -p /var/lib/layerguard
mount -t ext4 /dev/vda /var/lib/layerguard
echo 0 >/sys/class/vtconsole/vtcon1/bind || true

systemctl start sys-kernel-config.mount
chip=/sys/kernel/config/gpio-sim/inputs
mkdir -p $chip/bank
echo 16 >$chip/bank/num_lines
echo inputs >$chip/bank/label
echo 1 >$chip/live
ln -s "/sys/devices/platform/$(cat $chip/dev_name)/$(cat $chip/bank/chip_name)" /run/inputs

dpkg --install /root/layerguard_arm64.deb
udevadm trigger
udevadm settle

# Two shells for the host: one for commands, and one for the pins, which must not wait behind them.
for console in /dev/hvc0 /dev/hvc1; do
    # shellcheck disable=SC2094 # It is a terminal.
    { stty raw -echo && echo ready && dd bs=4096 | sh; } <$console >$console 2>&1 &
done
wait
