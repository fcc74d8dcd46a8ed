stage: pass2
says: [a result that was not asked for]
