"""What a call needs to know of each array library."""
