#!/bin/sh
# The virtual machine's first process. When the agent ends, the machine is switched off.
set -e
export PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t securityfs securityfs /sys/kernel/security
mountpoint -q /dev || mount -t devtmpfs devtmpfs /dev
mkdir -p /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs -o mode=755 tmpfs /run
modprobe -a virtio_pci virtio_console
until [ -e /dev/vport0p1 ]; do sleep 0.1; done
tini -s -- python3 /agent.py /dev/vport0p1
sync
echo o > /proc/sysrq-trigger
sleep 60
