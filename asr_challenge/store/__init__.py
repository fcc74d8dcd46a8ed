"""What is kept on disk: run folders, and the safe writing of any command's files."""
