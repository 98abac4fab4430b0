"""A contract for `lint-imports`, which pyproject.toml names.

Its own `acyclic_siblings` compares only the children of a package with each other. So it misses a
circle through an `__init__.py`, as when a module imports a name that its package has gathered.
"""

import graphlib

from importlinter import Contract, ContractCheck, output


class AcyclicModules(Contract):
    def check(self, graph, verbose):
        importers = {name: graph.find_modules_that_directly_import(name) for name in graph.modules}
        try:
            graphlib.TopologicalSorter(importers).prepare()
        except graphlib.CycleError as error:
            return ContractCheck(kept=False, metadata={"circle": error.args[1]})
        return ContractCheck(kept=True)

    def render_broken_contract(self, check):
        output.print_error(" -> ".join(check.metadata["circle"]))
