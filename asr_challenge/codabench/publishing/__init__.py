"""`asr-challenge publish`. It brings the server in line with the file, so it can always be given again."""
