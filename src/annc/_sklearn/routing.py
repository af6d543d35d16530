"""scikit-learn's metadata routing, for estimators whose methods take more than `sample_weight`."""

import inspect
from copy import deepcopy
from typing import Any, Self, override

from .._utils.checks import must_be
from .base import Estimator

type Request = bool | str | None

_METHODS = "fit", "partial_fit", "predict", "score"


class Requests(dict[str, dict[str, Request]]):
    """By method, and then by argument. scikit-learn's `clone` copies it."""

    def __sklearn_clone__(self) -> Requests:
        return deepcopy(self)


class RoutedEstimator(Estimator):
    def set_fit_request(self, **requests: Request) -> Self:
        """Choose the metadata that scikit-learn's pipelines and searches pass to `fit`.

        Parameters
        ----------
        **requests : dict
            For `sample_weight`, `groups` or `validation`: True to receive it, False not to, a
            name to receive it under that alias, or None for an error if it is passed. The default
            is True, but None for `validation`, which a pipeline does not transform unless told to.

        Returns
        -------
        object
            This estimator.

        Examples
        --------
        >>> model = annc.MLPRegressor().set_fit_request(groups=False)
        >>> model.get_metadata_routing().fit.requests["groups"]
        False
        """
        return self._set_requests("fit", requests)

    def set_partial_fit_request(self, **requests: Request) -> Self:
        """Choose the metadata that scikit-learn passes to `partial_fit`.

        Parameters
        ----------
        **requests : dict
            As for `set_fit_request`, for `sample_weight` or a classifier's `classes`.

        Returns
        -------
        object
            This estimator.

        Examples
        --------
        >>> model = annc.MLPRegressor().set_partial_fit_request(sample_weight="exposure")
        """
        return self._set_requests("partial_fit", requests)

    def set_predict_request(self, **requests: Request) -> Self:
        """Choose the metadata that scikit-learn passes to `predict`.

        Parameters
        ----------
        **requests : dict
            As for `set_fit_request`, for a regressor's `return_std`.

        Returns
        -------
        object
            This estimator.

        Examples
        --------
        >>> model = annc.MLPRegressor().set_predict_request(return_std=True)
        """
        return self._set_requests("predict", requests)

    def set_score_request(self, **requests: Request) -> Self:
        """Choose the metadata that scikit-learn passes to `score`.

        Parameters
        ----------
        **requests : dict
            As for `set_fit_request`, for `sample_weight`.

        Returns
        -------
        object
            This estimator.

        Examples
        --------
        >>> model = annc.MLPRegressor().set_score_request(sample_weight=False)
        """
        return self._set_requests("score", requests)

    def get_metadata_routing(self) -> Any:
        """Tell scikit-learn which metadata to pass to each method.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
            For pipelines and searches.

        Examples
        --------
        >>> annc.MLPRegressor().get_metadata_routing().fit.requests
        {'sample_weight': True, 'validation': None, 'groups': True}
        """
        routing = super().get_metadata_routing()
        for method in _METHODS:
            for name, alias in self._get_requests(method).items():
                getattr(routing, method).add_request(param=name, alias=alias)
        return routing

    def _get_requests(self, method: str) -> dict[str, Request]:
        _, *names = inspect.signature(getattr(self, method)).parameters
        defaults = {name: None if name == "validation" else True for name in names if name != "y"}
        requests: dict[str, Request] = vars(self).get("_metadata_request", {}).get(method, {})
        return defaults | requests

    def _set_requests(self, method: str, requests: dict[str, Request]) -> Self:
        names = self._get_requests(method).keys()
        for name, alias in requests.items():
            if name not in names:
                raise TypeError(f"{method} has no metadata {name!r}; it has {[*names]}")
            if not (
                isinstance(alias, bool | None) or (isinstance(alias, str) and alias.isidentifier())
            ):
                raise ValueError(must_be(name, "True, False, None or an identifier", alias))
        saved = Requests(vars(self).get("_metadata_request", {}))
        saved[method] = saved.get(method, {}) | requests
        vars(self)["_metadata_request"] = saved
        return self

    @override
    def _get_state(self) -> dict[str, Any]:
        return super()._get_state() | {"metadata_requests": vars(self).get("_metadata_request", {})}

    @override
    def _set_state(self, state: dict[str, Any]) -> None:
        super()._set_state(state)
        if requests := state["metadata_requests"]:
            vars(self)["_metadata_request"] = Requests(requests)
