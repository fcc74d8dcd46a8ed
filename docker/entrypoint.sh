#!/bin/sh
# Codabench's worker starts three kinds of container from this image, and only their mounts tell them apart.
# In the third the working folder is the submission, so this script must load nothing from there.
if [ -d /app/ingested_program ]; then
    exec "$@"
elif [ -d /app/input ]; then
    export PATH="/opt/asr-challenge/bin:$PATH"
elif [ -d /app/program ]; then
    echo "A submission may not run its own command. Remove its metadata file." >&2
    exit 1
fi
exec "$@"
