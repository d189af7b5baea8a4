"""From values to scenes: what a view shows, as arrays."""
