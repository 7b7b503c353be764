"""The terminal workbench. It needs the extra `tui`."""
