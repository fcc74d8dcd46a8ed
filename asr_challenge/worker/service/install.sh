#!/bin/sh
# Makes this machine a worker: sudo sh install.sh. Run it again after you have copied a newer folder here.
# It needs Docker, systemd, and Python 3.11 or later with venv. PYTHON names another Python than python3.
set -eu
cd "$(dirname "$0")"
folder=$(pwd -P)
name=$(basename "$folder")
case $folder in *[!A-Za-z0-9_./-]*)
    echo "Move this folder to a path with only letters, digits, dots, hyphens and underscores." >&2
    exit 2
esac
service=asr-challenge-$name.service

# A container's root cannot override permissions, so the data is open to all, within a folder that is not.
chmod 700 .
chmod -R a+rX data
systemctl stop "$service" 2>/dev/null || true
"${PYTHON:-python3}" -m venv --clear venv
# shellcheck disable=SC2012
venv/bin/pip install --quiet "./$(ls -t asr_challenge-*.whl | head -n 1)"
venv/bin/asr-challenge doctor --competition "$folder"
sed "s|@FOLDER@|$folder|g" asr-challenge-worker.service > "/etc/systemd/system/$service"
systemctl daemon-reload
systemctl enable --now "$service"
echo "The worker is running. To watch it: journalctl --follow --unit $service"
