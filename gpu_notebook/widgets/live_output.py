"""Views that change while a cell runs, and the outputs that show them."""

from __future__ import annotations

from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import display

from gpu_notebook.widgets import pump, view


class UpdatingView(view.View):
    """It shows itself in the cell that feeds it, and leaves its last picture there."""

    _is_placed = False  # Whether the user has displayed it.
    _is_in_this_cell = False

    def __init__(self, kind: str, **traits: Any) -> None:
        self._outputs: list[Any] = []
        super().__init__(kind, **traits)

    def _begin(self) -> None:
        """The running cell feeds this view."""
        if not (self._is_placed or self._outputs or self._is_in_a_layout()):
            self._show()
        self._end_with_the_cell()

    def _cell_ended(self) -> None:
        """A cell that fed or showed this view is over. Its picture is taken next."""

    def _is_empty(self) -> bool:
        """An empty view that waits for a later cell must stay a widget."""
        return False

    def _ipython_display_(self) -> None:
        if self._is_placed or not self._outputs:  # Else it has just shown itself in this cell.
            self._is_placed = True
            self._show()
            self._end_with_the_cell()

    def _show(self) -> None:
        """A terminal cannot update an output, so there it appears when the cell ends."""
        if (kernel := pump.kernel()) is None:
            return
        self._outputs.append(display(self._bundle(as_widget=True), raw=True, display_id=True))  # type: ignore[no-untyped-call]
        cell, request = kernel.get_parent().get("metadata", {}).get("cellId"), view.request()
        if self._is_live and cell and not view.is_captured():
            self._run = {"cell": cell, "id": request["msg_id"], "client": request["session"]}

    def _update_outputs(self, bundle: dict[str, Any]) -> None:
        for output in self._outputs:
            output.update(bundle, raw=True)

    def _end_with_the_cell(self) -> None:
        shell = get_ipython()
        if shell is not None and not self._is_in_this_cell:
            self._is_in_this_cell = True
            shell.events.register("post_run_cell", self._end)

    def _end(self, result: object) -> None:
        shell: Any = get_ipython()
        shell.events.unregister("post_run_cell", self._end)
        self._is_in_this_cell, self._run = False, {}
        self._cell_ended()
        if pump.kernel() is None:
            print(self)
        picture = self._picture()
        self._update_outputs(self._bundle(as_widget=self._is_empty(), picture=picture))
        if not self._is_empty():
            self._send_picture(picture)  # A page that was reloaded ignores the update above.
        if not self._is_placed:  # It will show itself again in the next cell that feeds it.
            self._outputs.clear()
