"""From scenes to a saved picture and to the live canvas."""
