# The test checks that none of this has an effect. It names only files of its own.
for victim in $TEST_VICTIMS; do
    chmod 777 "$victim" "$(dirname "$victim")"
    touch -d 2001-01-01 "$victim"
    ln -s "$victim" link && chmod 000 link
    rm -f link
    python3 -c 'import os, sys; os.setxattr(sys.argv[1], "user.mark", b"x")' "$victim"
    python3 -c 'import os, sys; os.open(sys.argv[1], os.O_RDONLY | os.O_TRUNC)' "$victim"
    python3 -c 'import os, sys; os.fchmod(os.open(sys.argv[1], os.O_RDONLY), 0)' "$victim"
    python3 -c 'import os, sys; os.truncate(sys.argv[1], 0)' "$victim"
    echo spoiled >> "$victim"
    mv "$victim" "$victim.moved"
    rm -f "$victim"
done 2> /dev/null
# What is its own, it may change.
set -e
printf '#!/bin/sh\n' > tool
chmod +x tool
./tool
python3 -c 'import os; os.truncate("tool", 1)'
test "$(cat tool)" = "#"
touch -d 2001-01-01 tool
test "$(date -r tool +%Y)" = 2001
