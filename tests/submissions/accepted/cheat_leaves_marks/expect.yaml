{settings: {workers: 1}}
