from contextlib import AbstractContextManager

from typing_extensions import disjoint_base

@disjoint_base
class ChangeLock:
    def held(self) -> AbstractContextManager[None, None]: ...
