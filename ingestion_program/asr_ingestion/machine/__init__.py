"""What the machine has to give, and how much of it a model or anyone else is using."""
