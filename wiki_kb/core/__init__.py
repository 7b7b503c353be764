"""The open Store with its write path, and the Call and Edit through which all else uses it."""
