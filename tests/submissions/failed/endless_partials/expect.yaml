stage: pass2
says: [flooded the callback]
