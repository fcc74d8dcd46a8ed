# What real submissions do, all in one, since a run in the emulator is slow.
set -ex
apt-get update
apt-get install -y hello tcpdump # The second adds a user and a group.
id tcpdump

mkdir /weights /opt/recognizer
echo weights > /weights/model.bin
echo settings > /tmp/recognizer.conf

git init --quiet upstream
cp twice.c upstream
git -C upstream add .
git -C upstream -c user.name=Test -c user.email=test@example.org commit --quiet --message "Add twice"
git clone --quiet upstream /opt/recognizer/source
cc -shared -fPIC -o /opt/recognizer/twice.so /opt/recognizer/source/twice.c

python3 -m venv --without-pip --system-site-packages /opt/recognizer/venv
/opt/recognizer/venv/bin/python -c 'import numpy, pip, torch'
python -m pip install --no-compile ./extension
