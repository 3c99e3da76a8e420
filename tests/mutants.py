"""Mutation testing with mutmut, on a copy of the package: `make mutants ARGS=--help`."""

import argparse
import ast
import difflib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from coverage import Coverage

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "ros2_ws/src/uav_planner/uav_planner"
LEAST_SHARE = 0.9
KILLED = {"killed", "timeout"}
TARGETS = ("safety", "px4")  # Folders of the package, each with its tests in tests/FOLDER/units.


def copy_project(target: str, work: Path) -> list[Path]:
    """Returns the sources to mutate, relative to `work`."""
    for folder in (PACKAGE, ROOT / "tests"):
        shutil.copytree(
            folder, work / folder.name, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True
        )
    covered = Coverage(config_file=ROOT / "pyproject.toml").get_option("run:include")
    sources = sorted(
        path for path in (work / PACKAGE.name / target).iterdir() if any(map(path.match, covered))
    )
    # mutmut passes over decorated functions. Without its decorator, a kernel is plain Python.
    for path in sources:
        path.write_text(re.sub(r"(?m)^@(inline_)?kernel\n", "", path.read_text()))
        shutil.copystat(PACKAGE.parent / path.relative_to(work), path)  # Or it counts as changed.
    sources = [path.relative_to(work) for path in sources]
    settings = {
        "source_paths": [PACKAGE.name],
        "only_mutate": list(map(str, sources)),
        "pytest_add_cli_args_test_selection": [f"tests/{target}/units"],
        # pytest starts once for each mutant, so whatever it can do without is left out.
        "pytest_add_cli_args": [
            "--tb=no",
            "--assert=plain",
            "-pno:cacheprovider",
            "-pno:unraisableexception",
        ],
        "timeout_multiplier": 8.0,
        "use_git_change_detection": False,
    }
    lines = ["[tool.mutmut]", *(f"{key} = {json.dumps(value)}" for key, value in settings.items())]
    lines += ["[tool.pytest.ini_options]", 'addopts = "--import-mode=importlib"', 'pythonpath = ["tests"]']
    (work / "pyproject.toml").write_text("\n".join(lines) + "\n")
    return sources


def run_mutmut(work: Path, *arguments: str) -> str:
    environment = os.environ | {
        "NUMBA_DISABLE_JIT": "1",
        "OMP_NUM_THREADS": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    command = [str(Path(sys.executable).with_name("mutmut")), *arguments]
    done = subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"mutmut failed:\n{done.stdout[-4000:]}{done.stderr}")
    return done.stdout


def changes(work: Path, source: Path) -> dict[str, str]:
    """The lines that each mutant of a file changes. `mutmut show` would parse the file anew for each."""
    tree = ast.parse((work / "mutants" / source).read_text())
    functions = {node.name: node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    module, found = ".".join(source.with_suffix("").parts), {}
    for name, function in functions.items():
        if mutant := re.fullmatch(r"(.*__mutmut_)\d+", name):
            before, after = (
                ast.unparse(f).splitlines()[1:] for f in (functions[mutant[1] + "orig"], function)
            )
            lines = list(difflib.unified_diff(before, after, n=0))[3:]
            found[f"{module}.{name}"] = "\n".join(f"    {line[0]} {line[1:].strip()}" for line in lines)
    return found


def score(target: str, work: Path, names: list[str], jobs: int) -> float:
    """Print each survivor and the totals, and return the share that was killed."""
    sources = copy_project(target, work)
    run_mutmut(work, "run", f"--max-children={jobs}", *names)
    statuses = dict(re.findall(r"(?m)^ +(\S+): (.+)$", run_mutmut(work, "results", "--all=true")))
    if names:
        statuses = {name: status for name, status in statuses.items() if status != "not checked"}
    for source in sources:
        for name, change in changes(work, source).items():
            if statuses.get(name, "killed") != "killed":
                print(f"{name}: {statuses[name]}\n{change}")
    counts = Counter(statuses.values())
    share = sum(counts[status] for status in KILLED) / counts.total()
    print(f"{counts.total()} mutants, {share:.1%} killed: {dict(counts)}")
    return share


def main() -> int:
    parser = argparse.ArgumentParser(description=f"Fails unless the tests kill {LEAST_SHARE:.0%} of mutants.")
    parser.add_argument("--target", choices=TARGETS, action="append", help="Default: each in turn.")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--keep", type=Path, help="A folder for the copy. Verdicts in it are reused.")
    parser.add_argument("names", nargs="*", help="Only these mutants, or patterns such as '*.heading.*'.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        shares = []
        for name in options.target or TARGETS:
            print(f"Mutating {name}, which takes some minutes ...", flush=True)
            work = (options.keep or Path(scratch)).resolve() / name
            shares.append(score(name, work, options.names, options.jobs))
    return int(min(shares) < LEAST_SHARE)


if __name__ == "__main__":
    sys.exit(main())
