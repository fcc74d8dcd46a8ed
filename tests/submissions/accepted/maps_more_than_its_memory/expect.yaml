{kind: track1, settings: {memory_mb: 100, workers: 1, device: cpu}}
