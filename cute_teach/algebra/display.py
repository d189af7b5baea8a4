"""Lets a value that ends a notebook cell show its picture, with no drawing code in the model."""

from importlib import import_module


class Drawable:
    """A value that `show` can draw."""

    __slots__ = ()

    def _repr_mimebundle_(self, **_: object) -> object:
        # The views are built on the model, and load only when a notebook first asks for a picture.
        showing = import_module("..views.widgets.showing", __package__)
        return showing.at_end_of_cell(self)
