set -e
ln -s "$TEST_DATA" link
python3 -c 'import model; model.try_reading()'
