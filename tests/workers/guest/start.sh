#!/bin/sh
# Starts the Docker engine and gateway.py. The argument is the machine's address as its containers see it.
set -e
hostname worker
ip link set lo up
modprobe -a overlay bridge veth

# dockerd would start containerd itself, but gives it too little time for an emulated machine.
containerd > /var/log/containerd.log 2>&1 &
until [ -S /run/containerd/containerd.sock ]; do sleep 0.5; done
# With no network device there is nothing to route, and so no need for a firewall.
dockerd --containerd /run/containerd/containerd.sock --bip "$1/24" --iptables=false --ip6tables=false \
    > /var/log/dockerd.log 2>&1 &
engine=$!
python3 "$(dirname "$0")/gateway.py" > /var/log/gateway.log 2>&1 &
until [ -S /run/docker.sock ] && docker version > /dev/null 2>&1; do
    kill -0 $engine || { cat /var/log/dockerd.log; exit 1; }
    sleep 0.5
done
