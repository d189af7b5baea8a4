"""Checks answers, keeps a learner's lessons and progress, and is the `cute-teach` command."""

from .learner import check, hint, solution, summary
from .presenting import expect_error, show_code

__all__ = ["check", "expect_error", "hint", "show_code", "solution", "summary"]
