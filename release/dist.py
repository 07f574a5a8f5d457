"""Builds a release into dist/. `make dist` runs it from the repository's root, with GOOS/GOARCH pairs."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import licenses
import packages

VERSION_FILE = Path("bridge/version/version.go")
DOCUMENTS = ("README.md", "CHANGELOG.md", "docs/*.md", "docs/*.png")
# What the docs link to. The suffixes keep out a local .env or key.
EXAMPLES = (
    "deploy/*.yaml",
    "deploy/*.conf",
    "deploy/*.service",
    "clients/*/README.md",
    "clients/*/examples/*.mjs",
    "clients/*/examples/*/*",
    "clients/*/examples/*.py",
)


def read_version() -> str:
    found = re.search(r'\bNumber = "([^"]+)"', VERSION_FILE.read_text(encoding="utf-8"))
    if not found:
        raise SystemExit(f'{VERSION_FILE} must hold the version as Number = "1.2.3"')
    return found[1]


def build_clients(version: str, out: Path) -> None:
    subprocess.run(["npm", "pack", "--loglevel=error", "--pack-destination", out], cwd="clients/js", check=True)
    flit = "import sys, flit_core.buildapi as b; b.build_wheel(sys.argv[1]); b.build_sdist(sys.argv[1])"
    subprocess.run([sys.executable, "-c", flit, out], cwd="clients/python", check=True)
    for name, manifest in (
        (f"mcp-bridge-client-{version}.tgz", "clients/js/package.json"),
        (f"mcp_bridge_client-{version}.tar.gz", "clients/python/pyproject.toml"),
    ):
        if not (out / name).exists():
            raise SystemExit(f"{manifest} must have the version of {VERSION_FILE}, which is {version}")


def build_platform(version: str, platform: str, out: Path) -> None:
    if platform not in packages.WHEEL_TAGS:
        raise SystemExit(f"{platform!r} is not one of the platforms {', '.join(packages.WHEEL_TAGS)}")
    goos, goarch = platform.split("/")
    env = os.environ | {"CGO_ENABLED": "0", "GOOS": goos, "GOARCH": goarch}
    legal = {name: Path(name) for name in ("LICENSE", "NOTICE")} | licenses.collect(env)
    files = {p.as_posix(): p for pattern in DOCUMENTS + EXAMPLES for p in Path().glob(pattern)} | legal
    name = f"mcp-bridge_{version}_{goos}_{goarch}"
    print(name, flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        binary = Path(scratch, "bridge.exe" if goos == "windows" else "bridge")
        licenses.go(env, "build", "-trimpath", "-ldflags=-s -w", "-o", str(binary), "./cmd/bridge")
        files[binary.name] = binary
        archive = out / f"{name}.{'zip' if goos == 'windows' else 'tar.gz'}"
        if goos == "windows":
            write_zip(archive, below(name, files))
        else:
            write_tar(archive, below(name, files), binary)
        files["package.json"] = Path(scratch, "package.json")
        files["package.json"].write_text(packages.npm_manifest(version, platform, binary), encoding="utf-8")
        npm_package = out / f"mcp-bridge-{version}-{goos}-{goarch}.tgz"
        write_tar(npm_package, below("package", files), binary)
        wheel = packages.write_wheel(out, version, platform, binary, legal)
    if platform == "/".join(licenses.go(dict(os.environ), "env", "GOHOSTOS", "GOHOSTARCH").split()):
        try_installs(archive, npm_package, wheel)


def below(folder: str, files: dict[str, Path]) -> dict[str, Path]:
    return {f"{folder}/{name}": path for name, path in sorted(files.items())}


def try_installs(archive: Path, npm_package: Path, wheel: Path) -> None:
    """Installs each outside the checkout, with no registry, and runs the demo from it."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.unpack_archive(archive, Path(scratch, "archive"))
        npm = ["npm", "install", "--global", "--offline", "--loglevel=error", "--prefix", f"{scratch}/npm"]
        subprocess.run([*npm, npm_package], cwd=scratch, check=True)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-index"]
        subprocess.run([*pip, "--target", f"{scratch}/wheel", wheel], cwd=scratch, check=True)
        for pattern in ("archive/*/bridge", "npm/bin/bridge", "wheel/bin/bridge"):
            (binary,) = Path(scratch).glob(pattern)
            env = os.environ | {"E2E_BINARY": str(binary), "CGO_ENABLED": "0"}
            test = ["go", "test", "-trimpath", "-vet=off", "-count=1", "-run", "^TestDemoToolsWork$", "./e2e"]
            subprocess.run(test, env=env, check=True)


def write_zip(path: Path, members: dict[str, Path]) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name, source in members.items():
            archive.write(source, name)


def write_tar(path: Path, members: dict[str, Path], binary: Path) -> None:
    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        for name, source in members.items():
            # A new header leaves out the builder's account and umask.
            header, stat = tarfile.TarInfo(name), source.stat()
            header.size, header.mtime = stat.st_size, int(stat.st_mtime)
            header.mode = 0o755 if source == binary else 0o644
            with source.open("rb") as content:
                archive.addfile(header, content)


def main(platforms: list[str]) -> None:
    version = read_version()
    # A build that fails leaves the last release in place.
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "dist")
        out.mkdir()
        build_clients(version, out)
        for platform in platforms:
            build_platform(version, platform, out)
        sums = [f"{hashlib.sha256(p.read_bytes()).hexdigest()}  {p.name}\n" for p in sorted(out.iterdir())]
        (out / "SHA256SUMS").write_text("".join(sums), encoding="utf-8")
        if Path("dist").exists():
            shutil.rmtree("dist")
        shutil.move(out, "dist")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except subprocess.CalledProcessError as error:
        raise SystemExit(str(error)) from None
