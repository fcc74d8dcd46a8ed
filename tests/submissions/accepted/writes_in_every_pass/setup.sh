set -e
echo "$PWD" > folders
mkdir -p ~/.cache/huggingface && echo ~/.cache/huggingface >> folders
echo "$HOME" >> folders
# A worker allows all of these, and a user's computer some.
for folder in /tmp/asr_example /opt/asr_example /asr_example; do
    if mkdir "$folder" 2> /dev/null; then echo "$folder" >> folders; fi
done
cat folders
