"""What tools and doors share: each operation works on a Call or an Edit, and returns plain values."""
