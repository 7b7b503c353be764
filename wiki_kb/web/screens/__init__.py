"""Each screen is a function from a Call and the address's parameters to a View."""
