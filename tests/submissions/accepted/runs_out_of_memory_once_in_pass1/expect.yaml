settings: {memory_mb: 300}
says: [1 of 8 utterances failed, secretid3, out of memory]
