rule: inconsistent_passes
settings: {workers: 1}
