stage: trial
says: [Rule 'no network after the trial']
downloads: true
