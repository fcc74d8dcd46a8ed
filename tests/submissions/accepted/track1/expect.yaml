{kind: track1}
