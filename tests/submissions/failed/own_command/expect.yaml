stage: submission
says: [its own command]
