stage: trial
says: [Rule 'Pass 2 writes only in its own folders']
