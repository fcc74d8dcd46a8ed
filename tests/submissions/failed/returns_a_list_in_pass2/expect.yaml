stage: pass2
says: [secretid1, not a string]
