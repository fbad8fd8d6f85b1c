"""The copy and fill strategies. Slices, tiles and broadcasts feed them as views."""
