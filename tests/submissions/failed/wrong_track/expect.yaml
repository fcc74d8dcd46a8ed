stage: trial
says: [looks like a Track 1 model]
