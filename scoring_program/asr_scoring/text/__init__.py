"""What text counts, and as which words."""
