import os
import subprocess
import sys

import numba
import numba.core.event
import numpy as np
import pytest

from trustsim.agents.compiler import kernels
from trustsim.agents.compiler.intrinsics import scratch
from trustsim.agents.compiler.kernels import kernel
from trustsim.agents.compiler.records import pack
from trustsim.agents.randomness import pick
from trustsim.agents.witnesses.rule import total

SCRIPT = """
import numba.core.event
import settings
from trustsim.agents.compiler.kernels import kernel

with numba.core.event.install_recorder("numba:compile") as compilations:
    print(kernel(lambda x: settings.scaled(x))(2.0), bool(compilations.buffer))
"""


def applying(function):
    return kernel(lambda x: function(x))


def run(folder, factor):
    (folder / "settings.py").write_text(f"def scaled(x):\n    return x * {factor}\n")
    (folder / "script.py").write_text(SCRIPT)
    environment = {key: value for key, value in os.environ.items() if "NUMBA" not in key}
    environment["NUMBA_CACHE_DIR"] = str(folder / "cache")
    command = [sys.executable, "-B", "script.py"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_second_process_compiles_nothing_unless_a_called_function_was_edited(tmp_path):
    assert run(tmp_path, 3) == ["6.0", "True"]
    assert run(tmp_path, 3) == ["6.0", "False"]
    assert run(tmp_path, 4) == ["8.0", "True"]


def test_a_kernel_runs_where_no_cache_can_be_written(tmp_path):
    # A file in a folder's place stops even a user who may write anywhere.
    (tmp_path / "cache").touch()
    assert run(tmp_path, 3) == ["6.0", "True"]


def test_damaged_machine_code_is_compiled_again(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def in_a_new_process():
        monkeypatch.setattr(kernels, "_machine_code", {})
        with numba.core.event.install_recorder("numba:compile") as compilations:
            return kernel(lambda x: x + 1)(2), bool(compilations.buffer)

    assert [in_a_new_process() for _ in range(2)] == [(3, True), (3, False)]
    (file,) = tmp_path.glob("*/*")
    whole = file.read_bytes()
    for content in b"", whole[:-100], whole[:999] + bytes(byte ^ 1 for byte in whole[999:]):
        file.write_bytes(content)
        assert [in_a_new_process() for _ in range(2)] == [(3, True), (3, False)]


def test_a_function_redefined_in_a_notebook_is_never_stale():
    cell = {"__name__": "__main__"}
    exec("RATE = 2\ndef inner(x): return x * RATE\ndef outer(x): return inner(x)", cell)
    assert applying(cell["outer"])(5) == 10
    cell["RATE"] = 3
    assert applying(cell["outer"])(5) == 15
    exec("def inner(x): return -x", cell)
    assert applying(cell["outer"])(5) == -5


def test_scratch_space_is_all_zeros_each_time():
    @kernel
    def totals(rows):
        total = 0.0
        for row in rows:
            space = scratch(row.values)
            space += row.values
            total += space.sum()
        return total

    assert totals(pack({"values": [[1.0, 2, 3], [4, 5, 6]]}).repeat(3)) == 63


def test_a_write_through_an_inner_function_is_kept():
    @kernel
    def loop(state, index):
        (rows,) = state

        def write(row):
            row.counts[index] = 1

        write(rows[0])

    rows = np.zeros(1, [("counts", float, (2,))])
    loop((rows,), 1)
    assert rows["counts"].tolist() == [[0, 1]]


def test_an_array_is_assigned_to_a_field_as_in_numpy():
    @kernel
    def assign(rows, values):
        rows[0].counts = values

    rows = np.zeros(1, [("counts", float, (2,))])
    assign(rows, np.arange(1, 5)[::2])
    assert rows["counts"].tolist() == [[1, 3]]
    with pytest.raises(ValueError, match="cannot assign"):
        assign(rows, np.arange(6)[::2])
    assign(rows, np.full((1, 1), 7))
    assert rows["counts"].tolist() == [[7, 7]]


def test_a_shared_helper_is_compiled_for_each_callers_own_types():
    @kernel
    def first(rows):
        return total(rows[0].counts), pick(rows[0].counts, 2.5)

    for counts, expected in ([1, 2], (3, 1)), ([1.5, 3, 4], (8.5, 1)), ([3, 4, 5], (12, 0)):
        assert first(pack({"counts": counts})) == expected


def test_a_function_that_needs_a_constants_value_is_given_it():
    def part(parts, place):
        return parts[place]

    assert kernel(lambda parts: part(parts, 0)[part(parts, 1)])((np.array([4.0, 5.0]), 1)) == 5


def test_arrays_outlive_the_tuples_that_held_them_and_are_then_freed():
    def last(nested):
        _, (_, array) = nested
        return array

    @kernel
    def pair(given):
        made = last((0, (0.5, given + 1)))
        spoiler = given - 1  # It would take the memory of `made`, had that been freed.
        return made, last((0, (0.5, given))), spoiler

    given = np.arange(3.0)
    references = sys.getrefcount(given)
    assert [each.tolist() for each in pair(given)] == [[1, 2, 3], [0, 1, 2], [-1, 0, 1]]
    assert sys.getrefcount(given) == references


def even(number):
    if number == 0:
        return True
    return odd(number - 1)


def odd(number):
    if number == 0:
        return False
    return even(number - 1)


def test_functions_that_call_each_other_run_and_are_not_saved(tmp_path, monkeypatch):
    """They call by addresses, which would crash the next process."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert [applying(even)(number) for number in (5, 6)] == [False, True]
    assert not list(tmp_path.iterdir())


def test_a_called_function_can_print(capfd):
    def report(number):
        print("got", number)

    applying(report)(3)
    assert capfd.readouterr().out == "got 3\n"
