stage: pass2
says: [Rule 'no network after the trial']
