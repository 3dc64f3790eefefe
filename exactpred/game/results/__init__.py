"""What a game leaves behind: runs, verdicts and records."""
