"""Finds the licences of everything that a build of the bridge contains."""

import re
import subprocess
from pathlib import Path

LEGAL = re.compile(r"(^|[-_.])(licen[cs]es?|copying|notice|patents)($|[-_.])", re.IGNORECASE)
PACKAGE_LINE = "{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}}\t{{.Dir}}\t{{$.Dir}}{{end}}{{end}}"


def legal_files(folder: Path) -> list[Path]:
    return [p for p in folder.iterdir() if p.is_file() and p.suffix != ".go" and LEGAL.search(p.name)]


def collect(env: dict[str, str]) -> dict[str, Path]:
    """Maps names in the archive to files, for the platform that env selects."""
    files = {f"licenses/web/{p.name}": p for p in legal_files(Path("api/web/third_party"))}
    files["licenses/web/VERSIONS.txt"] = Path("api/web/third_party/VERSIONS.txt")

    goroot = Path(go(env, "env", "GOROOT").strip())
    if not (goroot / "LICENSE").exists():
        raise SystemExit(f"{goroot} has no LICENSE to ship with Go's runtime: build with Go's official distribution")
    files |= {f"licenses/go/std/{p.name}": p for p in legal_files(goroot)}

    for line in filter(None, go(env, "list", "-deps", "-f", PACKAGE_LINE, "./cmd/bridge").splitlines()):
        module, root, package = line.split("\t")
        # A package may carry a licence of its own, below the module's.
        folders = [f for f in (Path(package), *Path(package).parents) if f.is_relative_to(root)]
        found = [p for folder in folders for p in legal_files(folder)]
        if not found:
            raise SystemExit(f"{module} is linked in, but {root} has no licence file: find its terms or drop it")
        files |= {f"licenses/go/{module}/{p.relative_to(root).as_posix()}": p for p in found}
    return files


def go(env: dict[str, str], *args: str) -> str:
    return subprocess.run(["go", *args], env=env, check=True, stdout=subprocess.PIPE, text=True).stdout
