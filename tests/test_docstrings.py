"""Every public name has a whole numpydoc docstring, whose example prints what it shows."""

import dataclasses
import doctest
import inspect

import numpy as np
import pytest
from matplotlib import pyplot
from numpydoc.docscrape import NumpyDocString
from numpydoc.validate import validate

import annc

# A summary on the quotes' line, no extended summary and no "See Also" are all in order.
ALLOWED = {"GL01", "ES01", "SA01"}
# Users do not construct these, so their fields are documented as attributes.
RECORDS = {
    "ColumnInfo", "PerceptronTrace", "PopulationResult", "RecallResult", "RecallTrace", "Scaling",
    "StepTrace", "TrainingResult",
}  # fmt: skip


def fields_of(public):
    if dataclasses.is_dataclass(public):
        return {each.name for each in dataclasses.fields(public)}
    return set(getattr(public, "_fields", ()))


def public_objects():
    for name in sorted(set(annc.__all__) - {"__version__"}):
        yield name, (public := getattr(annc, name))
        for owner in getattr(public, "__mro__", ()):
            for key in vars(owner).keys() - fields_of(public):
                if owner.__module__.startswith("annc") and not key.startswith("_"):
                    yield f"{name}.{key}", getattr(public, key)


OBJECTS = dict(sorted(public_objects(), key=lambda pair: pair[0]))
CALLABLES = [name for name, each in OBJECTS.items() if callable(each)]


@pytest.mark.parametrize("name", CALLABLES)
def test_the_docstring_is_valid(name):
    allowed = ALLOWED | ({"PR01"} if name in RECORDS else set())
    if inspect.isclass(OBJECTS[name]):
        allowed |= {"SS05"}  # a class's summary is a noun
    elif inspect.ismethoddescriptor(OBJECTS[name]):
        allowed |= {"GL02"}  # Cython strips the last line's end
    errors = [each for each in validate(f"annc.{name}")["errors"] if each[0] not in allowed]
    assert not errors


@pytest.mark.parametrize("name", sorted(RECORDS))
def test_a_record_describes_each_field(name):
    described = NumpyDocString(inspect.getdoc(OBJECTS[name]))["Attributes"]
    names = {each for entry in described for each in entry.name.split(", ")}
    assert names == fields_of(OBJECTS[name])


def test_each_property_has_a_docstring():
    assert not [
        name for name, each in OBJECTS.items() if hasattr(each, "__get__") and not each.__doc__
    ]


@pytest.mark.parametrize("name", CALLABLES)
def test_the_example_runs(name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    text, report = inspect.getdoc(OBJECTS[name]), []
    test = doctest.DocTestParser().get_doctest(text, {"annc": annc, "np": np}, name, None, None)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(test, out=report.append)
    pyplot.close("all")
    assert attempted
    assert not failed, "".join(report)


@pytest.mark.parametrize("name", [name for name in CALLABLES if not name.endswith("Error")])
def test_the_signature_names_its_parameters(name):
    """Inspecting it evaluates the annotations, so none may name a module that is imported late."""
    kinds = {each.kind for each in inspect.signature(OBJECTS[name]).parameters.values()}
    assert inspect.Parameter.VAR_POSITIONAL not in kinds
