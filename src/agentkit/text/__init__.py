"""Text processing: tokenizing, numbers, durations, time phrases and formatting."""
