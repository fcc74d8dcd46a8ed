# A distribution's own Python refuses both of these, unless the Dockerfile has seen to it.
set -ex
python3 -m ensurepip --version # Running it takes over a minute here, so that is left to makes_a_venv.
pip install --force-reinstall --no-compile pip
