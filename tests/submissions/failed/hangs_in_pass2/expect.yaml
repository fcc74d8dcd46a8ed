sleeps_s: 100
stage: pass2
says: [secretid1, hung]
