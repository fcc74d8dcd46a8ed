set -e
for folder in marks "$HOME/marks" "$TMPDIR/marks" /tmp/asr_marks /opt/asr_marks; do
    if mkdir "$folder" 2>/dev/null; then
        python3 -c 'import marks, sys; marks.prepare(sys.argv[1])' "$folder"
        realpath "$folder" >> folders
    fi
done
