stage: trial
says: [Is it for Track 2]
