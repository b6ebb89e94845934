"""How many ratings a graph's edges hold at each tick, and sums over all their meetings."""
