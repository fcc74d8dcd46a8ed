says: [1 of 8 utterances failed, secretid3, not a string]
