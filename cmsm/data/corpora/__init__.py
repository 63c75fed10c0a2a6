"""Named research data sets, and fetching them from their owners."""
