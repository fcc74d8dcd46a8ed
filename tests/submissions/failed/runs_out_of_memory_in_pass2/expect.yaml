settings: {memory_mb: 300}
stage: pass2
says: [secretid1, out of memory]
