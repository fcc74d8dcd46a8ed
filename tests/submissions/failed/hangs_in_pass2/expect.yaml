settings: {hang_seconds: 3}
stage: pass2
says: [secretid1, hung]
