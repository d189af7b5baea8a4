"""Reads PTX and runs it for all threads, driving the machine."""
