"""The web page at /ui, where a person sees what the agents wrote, and takes it back."""
