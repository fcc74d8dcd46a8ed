mkdir "$TMPDIR/cache"
head -c 11000000 /dev/zero > "$TMPDIR/cache/weights"
