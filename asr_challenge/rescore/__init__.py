"""`asr-challenge rescore`: stored outputs, scored again after a change of rule or reference."""
