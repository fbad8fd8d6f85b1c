"""One planned call, handed to a person: explained, or exported as source."""
