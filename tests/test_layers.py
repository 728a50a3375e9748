import ast
from graphlib import TopologicalSorter
from pathlib import Path

import passerby

LAYERS = [
    *("cli", "server", "jobs", "answers", "training", "evaluation", "detection", "tracking"),
    *("nets", "fdml", "covariance", "spd", "labels", "io"),
]


def depth(name):
    package = name.partition(".")[0]
    return LAYERS.index(package) if package in LAYERS else len(LAYERS)


def imports(nodes_of):
    """Each of the package's modules, with those that it imports."""
    root = Path(passerby.__file__).parent
    files = {
        ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): path
        for path in root.rglob("*.py")
    }
    graph = {}
    for name, path in files.items():
        nodes = [node for node in nodes_of(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)]
        named = (f"{node.module}.{alias.name}" for node in nodes for alias in node.names)
        own = (each.removeprefix("passerby.") for each in named if each.startswith("passerby."))
        graph[name] = {each if each in files else each.rpartition(".")[0] for each in own}
    return graph


def test_imports_point_down():
    upward = {
        name for name, used in imports(ast.walk).items() if any(depth(each) < depth(name) for each in used)
    }
    assert upward == {"io.labels"}  # public names only, which nothing in the package uses


def test_no_modules_import_one_another_in_a_circle():
    TopologicalSorter(imports(lambda module: module.body)).prepare()
