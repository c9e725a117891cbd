"""Pictures and frames by tensor compositing."""
