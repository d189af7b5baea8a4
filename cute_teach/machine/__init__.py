"""Walks a kernel for all its threads on the CPU: its results, its mistakes and its costs."""
