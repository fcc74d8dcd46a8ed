kind: track1
stage: pass1
says: [4 of the, over 5%]
