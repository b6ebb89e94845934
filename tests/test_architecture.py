"""What docs/architecture.md promises of the code's shape."""

import ast
import graphlib
import importlib
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FOLDERS = ["agents", "sim", "analysis", "scenarios", "app"]
MODULES = {
    ".".join(["trustsim", *file.relative_to(ROOT).with_suffix("").parts]): ast.parse(
        file.read_bytes()
    )
    for folder in FOLDERS
    for file in (ROOT / folder).rglob("*.py")
}


def imports(tree):
    """Every name that a module imports, within functions too, with its dotted path."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def source_of(name):
    """The module of ours that holds an imported name."""
    parent = name.rpartition(".")[0]
    places = name, f"{name}.__init__", parent, f"{parent}.__init__"
    return next((place for place in places if place in MODULES), None)


USES = {name: set(map(source_of, imports(tree))) - {None, name} for name, tree in MODULES.items()}


def test_there_is_no_import_circle():
    assert len(list(graphlib.TopologicalSorter(USES).static_order())) == len(MODULES)


def test_a_folder_imports_only_from_those_above_it():
    def level(module):
        return FOLDERS.index(module.split(".")[1])

    assert [(a, b) for a, used in USES.items() for b in used if level(b) > level(a)] == []


def test_no_two_classes_share_a_name():
    classes = (node for tree in MODULES.values() for node in tree.body)
    names = Counter(node.name for node in classes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_only_the_compiler_imports_numbas_internals():
    documented = "numba.core.errors.", "numba.core.cgutils"
    users = {
        module
        for module, tree in MODULES.items()
        for name in imports(tree)
        if name.startswith(("numba.core", "numba.misc", "numba.np"))
        and not name.startswith(documented)
    }
    assert users == {"trustsim.agents.compiler.internals", "trustsim.agents.compiler.pipelines"}


@pytest.mark.parametrize(
    "internal",
    [
        "codegen.CPUCodeLibrary._optimize_functions",
        "codegen.CPUCodeLibrary._optimize_final_module",
        "codegen.CPUCodeLibrary._finalize_final_module",
        "codegen.CPUCodeLibrary.has_dynamic_globals",
        "codegen.JITCodeLibrary.get_pointer_to_function",
        "codegen.JITCPUCodegen.magic_tuple",
        "compiler.CompileResult._reduce",
        "compiler.CompileResult._rebuild",
        "compiler.Compiler.define_pipelines",
        "dispatcher.Dispatcher.get_call_template",
        "lowering.Lower.lower_inst",
        "typed_passes.NativeLowering.lowering_class",
        "callconv.CPUCallConv.return_status_propagate",
        "ir_utils.alias_analysis_extensions",
    ],
)
def test_numba_still_has_the_internals_that_we_use(internal):
    """To assign to one that has gone would raise nothing, and would change nothing."""
    module, *names = internal.split(".")
    owner = importlib.import_module(f"numba.core.{module}")
    for name in names:
        assert hasattr(owner, name)
        owner = getattr(owner, name)
