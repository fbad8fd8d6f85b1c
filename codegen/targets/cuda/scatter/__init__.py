"""The scatter strategies."""
