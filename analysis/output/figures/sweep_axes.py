"""Which swept keys a figure has along its axes, and which are left for its panels."""

from trustsim.agents.errors import InputError
from trustsim.analysis.output.labels import listed, words
from trustsim.analysis.output.views.points import is_number
from trustsim.analysis.output.views.view import View
from trustsim.analysis.studies.running.sweep import CASE


def keys_by_interest(view: View) -> list[str]:
    """First the keys that are numbers, and among them those with the most values."""
    if not view.keys:
        raise InputError("This figure needs a sweep or cases, with at least two values.")
    points = view.points.table
    return sorted(view.keys, key=lambda key: (not is_number(points[key]), -points[key].nunique()))


def axis_key(view: View, name: str) -> str:
    """The key with that name. A number that cases set must tell the cases apart."""
    key = view.points.key(name)
    if key in view.points.case_numbers:
        if view.by == CASE:
            raise InputError(f"{name} cannot be an axis while cases are set side by side.")
        cases = view.points.table.drop_duplicates(CASE)
        unclear = cases[key].isna() | cases[key].duplicated(keep=False)
        if unclear.any():
            raise InputError(
                f"{name} has no value of its own in the cases {listed(cases[CASE][unclear])}. "
                'Choose cases that differ in it, with where={"case": [...]}.'
            )
    return key


def keys_besides(view: View, *axes: str) -> list[str]:
    """The swept keys that these axes leave to vary."""
    drawn = [CASE if key in view.points.case_numbers else key for key in axes]
    return [key for key in view.keys if key not in drawn]


def axis_title(view: View, key: str) -> str:
    """The names of cases and of contenders speak for themselves."""
    return "" if key in ("who", CASE) else words(view.points.names[key])
