"""When speech begins in a clip. Latency is counted from there, and a word that comes earlier counts as a guess."""
