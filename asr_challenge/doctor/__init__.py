"""`asr-challenge doctor`: tries a new worker, and says what to change."""
