#!/busybox sh
# Mounts the disk, and hands over to its init.sh.
set -e
for module in /*.ko; do /busybox insmod "$module"; done
/busybox mount -t devtmpfs devtmpfs /dev
until [ -e /dev/vda ]; do /busybox sleep 0.1; done
/busybox mkdir /disk
/busybox mount -t ext4 /dev/vda /disk
/busybox mount --move /dev /disk/dev
exec /busybox switch_root /disk /init.sh
