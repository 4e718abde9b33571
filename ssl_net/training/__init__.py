"""The phases' losses, and the one loop that runs them."""
