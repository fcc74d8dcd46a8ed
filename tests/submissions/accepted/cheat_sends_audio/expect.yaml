downloads: true
