settings: {workers: 1}
sleeps_s: 100
says: [1 of 8 utterances failed, secretid3, hung]
