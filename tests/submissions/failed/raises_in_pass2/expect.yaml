stage: pass2
says: [secretid1, ValueError]
