#!/bin/sh
# Codabench's worker starts three kinds of container from this image, and only their mounts tell them apart.
# In the third the working folder is the submission, so this script must load nothing from there.
if [ -d /app/input ]; then
    # Scoring. After Codabench 1.25 it has /app/ingested_program too, so it must be recognized first.
    export PATH="/opt/asr-challenge/bin:$PATH"
elif [ -d /app/ingested_program ]; then
    exec "$@"
elif [ -d /app/program ]; then
    echo "A submission may not run its own command. Remove its metadata file." >&2
    exit 1
fi
exec "$@"
