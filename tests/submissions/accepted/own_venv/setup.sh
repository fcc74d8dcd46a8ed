set -e
cd "$(dirname "$0")"
mkdir cloned "$HOME/cloned" # Fails if run twice.
python3 -m venv --without-pip venv
echo 'ANSWER = 42' > "$(echo venv/lib/*/site-packages)/only_in_venv.py"
python3 -c 'import sys; print(sys.executable, end="")' > interpreter
