"""The asr-challenge command: local runs, bundles, the image, comparison and ranking."""
