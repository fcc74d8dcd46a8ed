{kind: track1, settings: {workers: 2, device: cpu}}
