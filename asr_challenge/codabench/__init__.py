"""What is uploaded to Codabench: the bundle and its pages."""
