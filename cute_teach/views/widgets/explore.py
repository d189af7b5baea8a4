"""`explore`: controls on any function that returns something to show."""

import contextlib
import inspect
import io
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from ...algebra import ComposedLayout, CuteError, Layout, Swizzle
from ...tensors import TiledCopy, to_cpp, to_python
from ..drawing.view import View
from ..scenes.scene import Scene, TextBlock
from .player import RunView
from .showing import show

_PACKAGE = str(Path(__file__).parents[2])


def explore(
    function: Callable[..., Any], /, *, run: Callable[..., Any] | None = None, **controls: Any
) -> View:
    """Call `function` with the controls' values at every change, and show what it returns.

    A control is `(low, high)`, a range, a list, a dict, a bool, a string or an ipywidget. It
    starts at the function's default. `run` takes the same arguments, and gets a button.

    >>> from cute_teach import Layout, explore
    >>> explore(lambda step=4: Layout((4, 2), (1, step)), step=(0, 8))
    Explorer at step=4
    Layout (_4,_2):(_1,_4)
    8 coordinates, offsets 0 to 7. Each offset is used once.
    """
    return Explorer(function, controls, run)


def source_scene(**values: Any) -> Scene:
    """The Python and the C++ that make these values."""
    python = "\n".join(f"{name} = {to_python(x)}" for name, x in values.items())
    cpp = "\n".join(f"auto {name} = {to_cpp(x)};" for name, x in values.items())
    return Scene("", listings=[TextBlock("Python", python), TextBlock("C++", cpp)], live_only=True)


class Explorer(View):
    """Its scenes, its text and its saved picture are those of the present settings."""

    def __init__(
        self,
        function: Callable[..., Any],
        controls: dict[str, Any],
        run: Callable[..., Any] | None = None,
        starts: dict[str, Any] | None = None,
    ) -> None:
        from .controls import UNSET, make_control

        self._function, self._run = function, run
        defaults = _defaults(function, controls) | (starts or {})
        self.controls = {
            name: make_control(name, choices, defaults.get(name, UNSET))
            for name, choices in controls.items()
        }
        self.error = ""
        super().__init__([])
        # A mistake in the function itself should stop the cell, with its traceback.
        with self._showing_errors(CuteError):
            self.scenes = self._scenes_of(function)
        for control in self.controls.values():
            control.observe(self._update, "value")

    @property
    def settings(self) -> dict[str, Any]:
        return {name: control.value for name, control in self.controls.items()}

    def __repr__(self) -> str:
        return f"Explorer at {self._settings_text()}\n{self.error or super().__repr__()}"

    def _settings_text(self) -> str:
        def label(control: Any) -> str:
            text = " ".join(str(getattr(control, "label", control.value)).split())
            return text if len(text) <= 40 else text[:39] + "…"

        return ", ".join(f"{name}={label(control)}" for name, control in self.controls.items())

    def _still(self) -> Sequence[Scene]:
        caption = Scene(
            "", notes=[f"Run the cell for the controls. Here: {self._settings_text()}."]
        )
        return [*([Scene("", problem=self.error)] if self.error else super()._still()), caption]

    def _scenes_of(self, function: Callable[..., Any]) -> list[Scene]:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            result = function(**self.settings)
        scenes = [
            s for part in (result if isinstance(result, list) else [result]) for s in _drawn(part)
        ]
        if isinstance(result, Layout | ComposedLayout | Swizzle | TiledCopy):
            with contextlib.suppress(CuteError):  # not every value can be written as source
                scenes.append(source_scene(x=result))
        return scenes + _drawn(printed.getvalue() or None)

    @contextlib.contextmanager
    def _showing_errors(self, kind: type[Exception] = Exception) -> Iterator[None]:
        """An exception in a control's callback would reach only the log, so keep it to show."""
        try:
            yield
        except kind as error:
            self.error = _described(error)
        else:
            self.error = ""

    def _update(self, _: object) -> None:
        with self._showing_errors():
            self.scenes = self._scenes_of(self._function)
            self._canvas.draw(self.scenes)
        self._canvas.error = self.error
        self._show_outcome(None)

    def _press(self, button: Any) -> None:
        assert self._run
        button.disabled, button.description = True, "Running…"
        with self._showing_errors():
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                result = self._run(**self.settings)
            view = View(_drawn(result)) if isinstance(result, str | None) else show(result)
            said = view.text_scenes() if isinstance(view, RunView) else []
            above = View(_drawn(printed.getvalue() or None) + said)
            self._show_outcome([above.widget, view.widget])
        self._canvas.error = self.error
        button.disabled, button.description = False, "Run the kernel"

    def _show_outcome(self, widgets: list[Any] | None) -> None:
        """The last run goes when the settings change, since it no longer belongs to them."""
        from .controls import close

        old, self._outcome.children = self._outcome.children, widgets or ()
        for widget in old:
            close(widget)

    @cached_property
    def _outcome(self) -> Any:
        from ipywidgets import VBox  # type: ignore[import-untyped]

        return VBox()

    @cached_property
    def widget(self) -> Any:
        from ipywidgets import Button, VBox

        from .controls import row

        self._canvas.error = self.error
        below = []
        if self._run:
            button = Button(description="Run the kernel", icon="play", button_style="primary")
            button.layout.width = "160px"
            button.on_click(self._press)
            below = [button, self._outcome]
        return VBox([row(*self.controls.values()), self._canvas, *below])


def _defaults(function: Callable[..., Any], controls: dict[str, Any]) -> dict[str, Any]:
    try:
        signature = inspect.signature(function)
        signature.bind(**controls)
    except TypeError as error:
        raise CuteError(
            f"explore can't call this function with {list(controls)}: {error}.",
            fix="explore(function, name=(low, high)), with a control for each of its parameters.",
        ) from None
    return {p.name: p.default for p in signature.parameters.values() if p.default is not p.empty}


def _drawn(result: Any) -> list[Scene]:
    if result is None:
        return []
    if isinstance(result, str):
        return [Scene("", listings=[TextBlock("", result.rstrip("\n"))])]
    return [result] if isinstance(result, Scene) else show(result).parts()


def _described(error: Exception) -> str:
    if isinstance(error, CuteError):
        return f"{error.kind}: {error}"
    said = f"{type(error).__name__}: {error}"
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [f for f in frames if not f.filename.startswith((_PACKAGE, sys.base_prefix))]
    if not theirs:
        return said
    return f"{said}\nline {theirs[-1].lineno}: {theirs[-1].line}"
