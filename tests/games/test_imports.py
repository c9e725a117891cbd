"""The layers' contract leaves out imports for type checking, and those within a layer. This counts both."""

from graphlib import TopologicalSorter

import grimp


def test_no_modules_of_the_package_import_each_other():
    graph = grimp.build_graph("vrbench", cache_dir=None)
    # The top of the package holds the version, and loads its public names on first use.
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules - {"vrbench"}}
    assert "vrbench.games.planning" in imports["vrbench.games.game"]
    TopologicalSorter(imports).prepare()  # Raises CycleError, with the cycle.
