"""Tables for people: what they hold, and how their cells are written."""
