"""Draws a results folder. docs/plots.md says what each picture shows."""
