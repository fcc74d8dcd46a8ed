cer: 100
says: [every output was empty]
