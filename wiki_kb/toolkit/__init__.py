"""What a tool's declaration is made of: its arguments, its reply and its profiles."""
