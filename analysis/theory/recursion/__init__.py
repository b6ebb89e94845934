"""Any metric's expectation, from the joint distribution of the hidden state and a model's row."""
