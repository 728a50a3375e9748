"""Runs benchmarks, prints their tables, and puts each between its markers in docs/."""

import re
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import accuracy, answers, breadth, learning, speed, workloads
from benchmarks.common import Table

DOCS = Path(__file__).parent.parent / "docs"
BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        *(accuracy.scenes, accuracy.defaults, accuracy.ablation, accuracy.robustness, accuracy.confidence),
        *(
            accuracy.beside_peers,
            speed.beside_others,
            speed.fixed_camera,
            speed.budgets,
            speed.threads,
            speed.stages,
            speed.kernels,
        ),
        *(breadth.breadth, workloads.workloads, learning.own_camera, answers.answers),
    )
}


def markdown(table: Table) -> str:
    rows = table[0], ["---"] + ["---:"] * (len(table[0]) - 1), *table[1:]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def main(
    names: Annotated[
        list[str] | None, typer.Argument(help=f"Default: all of {', '.join(BENCHMARKS)}.")
    ] = None,
    docs: Annotated[bool, typer.Option(help="Rewrite the tables in docs/.")] = False,
) -> None:
    if unknown := set(names or ()) - set(BENCHMARKS):
        raise typer.BadParameter(f"no benchmark is called {unknown.pop()}")
    for name in names or BENCHMARKS:
        table = markdown(BENCHMARKS[name]())
        print(f"## {name}\n\n{table}", flush=True)
        for page in [*DOCS.glob("*.md"), DOCS.parent / "README.md"] if docs else ():
            page.write_text(
                re.sub(rf"(?s)(<!-- {name} -->\n).*?(<!-- end -->)", rf"\g<1>{table}\g<2>", page.read_text())
            )


typer.run(main)
