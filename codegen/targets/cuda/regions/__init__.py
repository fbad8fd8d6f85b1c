"""Many regions in one launch, and an array extended past its ends."""
