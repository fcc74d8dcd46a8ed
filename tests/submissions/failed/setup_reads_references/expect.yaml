stage: setup
says: [Rule 'own files only']
