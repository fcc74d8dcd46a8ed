command: python3 -m asr_scoring /app/input /app/output /app/data /app/ingested_program
