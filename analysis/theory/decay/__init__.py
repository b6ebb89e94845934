"""The decay paper: the beta models' error against a hidden Markov chain, and the best decay."""
