stage: setup
says: [setup.sh exited (status 3), no space for weights]
