command: python3 -m asr_ingestion /app/input_data /app/ingested_program /app/output /app/data
