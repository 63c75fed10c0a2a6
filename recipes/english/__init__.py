"""The ready model `english`. See docs/english.md."""
