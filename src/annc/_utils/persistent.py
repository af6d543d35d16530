"""The base of every model that can be saved."""

from collections.abc import Container
from types import SimpleNamespace
from typing import Any, ClassVar


class Persistent:
    """Copies, pickles and files all go through the schema that `_KIND` names in `_io.schema`."""

    _KIND: ClassVar[str]

    def _get_state(self) -> dict[str, Any]:
        """The objects that the schema writes, all from one moment."""
        raise NotImplementedError

    def _set_state(self, state: dict[str, Any]) -> None:
        """The schema has checked each value alone. This checks that they fit each other."""
        raise NotImplementedError

    def _own_attributes(self) -> Container[str]:
        """The attributes that the state stands for. A pickle also keeps the others."""
        if kind_of(self):
            return {name for name in vars(self).copy() if name.startswith("_")}
        twin = type(self).__new__(type(self))
        twin._set_state(self._get_state())
        return vars(twin)

    def __getstate__(self) -> dict[str, Any]:
        return _pickling().write_state(self)  # type: ignore[no-any-return]

    def __setstate__(self, state: dict[str, Any] | SimpleNamespace) -> None:
        if isinstance(state, SimpleNamespace):
            vars(self).update(vars(state))
        else:
            _pickling().read_state(self, state)

    def __reduce__(self) -> tuple[Any, ...]:
        own, pickling = self._own_attributes(), _pickling()
        others = {name: value for name, value in vars(self).copy().items() if name not in own}
        arguments = kind_of(self) or type(self), pickling.FORMAT_VERSION, self.__getstate__()
        return pickling.restore, arguments, SimpleNamespace(**others) if others else None


def kind_of(value: object) -> str | None:
    """None for anything but one of annc's own models, even for a subclass."""
    return vars(type(value)).get("_KIND") if isinstance(value, Persistent) else None


def _pickling() -> Any:
    """The one import from a higher layer: pickle asks the model, and the schemas lie above it."""
    from .. import _persistence

    return _persistence
