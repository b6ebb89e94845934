"""The slides on risk: what a rule that decides from counts can expect to lose."""
