kind: track1
settings: {time_limit: 400, hang_seconds: 9000, workers: 1}
sleeps_s: 800
stage: pass1
says: [time limit of 800 s, after 11 of 12]
