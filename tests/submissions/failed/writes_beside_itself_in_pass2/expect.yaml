stage: pass2
says: [Rule 'Pass 2 writes only to $TMPDIR']
