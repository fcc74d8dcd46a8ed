settings: {hang_seconds: 3}
says: [1 of 8 utterances failed, secretid3, hung]
