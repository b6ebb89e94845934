"""How likely a rule is to ban a partner, how soon, and which rule is best."""
