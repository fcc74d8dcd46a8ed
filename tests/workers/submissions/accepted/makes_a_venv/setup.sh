set -ex
python3 -m venv /opt/recognizer
/opt/recognizer/bin/pip install --no-compile wheel
