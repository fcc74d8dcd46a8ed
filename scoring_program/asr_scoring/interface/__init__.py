"""All that the `asr-challenge` command may use of this program. Each module here is about one thing."""
