"""Runs Rondo and its peers on the same work, in alternating rounds."""
