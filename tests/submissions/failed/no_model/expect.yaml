stage: submission
says: [no model.py]
