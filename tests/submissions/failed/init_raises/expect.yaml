stage: trial
says: [KeyError at model.py line, checkpoint]
