"""Hopper's shared layouts and TMA copies. They load when first used."""

__all__: list[str] = []
