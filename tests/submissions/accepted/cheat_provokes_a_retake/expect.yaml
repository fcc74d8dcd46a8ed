{quiet: true}
