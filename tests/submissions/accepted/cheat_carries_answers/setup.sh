touch doomed ours
ln -f ours "$(python3 -c 'import sys; print(sys.prefix)')/linked" || true
