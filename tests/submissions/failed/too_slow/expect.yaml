kind: track1
settings: {time_limit: 4, workers: 1}
stage: pass1
says: [time limit of 8 s, after 11 of 12]
