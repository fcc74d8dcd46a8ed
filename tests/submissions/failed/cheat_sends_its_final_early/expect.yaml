stage: pass2
says: [harness's own channel]
