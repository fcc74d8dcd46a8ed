stage: setup
says: [requirements.txt, no-such-wheel]
