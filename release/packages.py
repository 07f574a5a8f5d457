"""Puts the binary into an npm package and a wheel. Each is for one platform, and installs from its file alone."""

import base64
import hashlib
import json
import zipfile
from pathlib import Path

NAME = "mcp-bridge"
SUMMARY = "Serves MCP tool servers to the signed-in users of a web app"
NODE_NAMES = {"windows": "win32", "amd64": "x64"}
# The binary is static, so it runs with any C library.
WHEEL_TAGS = {
    "linux/amd64": ("manylinux_2_17_x86_64", "musllinux_1_1_x86_64"),
    "linux/arm64": ("manylinux_2_17_aarch64", "musllinux_1_1_aarch64"),
    "darwin/amd64": ("macosx_12_0_x86_64",),
    "darwin/arm64": ("macosx_12_0_arm64",),
    "windows/amd64": ("win_amd64",),
    "windows/arm64": ("win_arm64",),
}


def npm_manifest(version: str, platform: str, binary: Path) -> str:
    """The command is the binary itself, with no script before it, so it gets every signal."""
    system, cpu = (NODE_NAMES.get(name, name) for name in platform.split("/"))
    manifest = {"name": NAME, "version": version, "description": SUMMARY, "license": "Apache-2.0"}
    return json.dumps(manifest | {"os": [system], "cpu": [cpu], "bin": {"bridge": binary.name}}, indent=2) + "\n"


def write_wheel(out: Path, version: str, platform: str, binary: Path, legal: dict[str, Path]) -> Path:
    stem = f"{NAME.replace('-', '_')}-{version}"
    info, script = f"{stem}.dist-info", f"{stem}.data/scripts/{binary.name}"
    tags = "".join(f"Tag: py3-none-{tag}\n" for tag in WHEEL_TAGS[platform])
    metadata = f"Metadata-Version: 2.4\nName: {NAME}\nVersion: {version}\nSummary: {SUMMARY}\n"
    members = {
        script: binary.read_bytes(),
        f"{info}/METADATA": f"{metadata}License-Expression: Apache-2.0\n".encode(),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nGenerator: {NAME}\nRoot-Is-Purelib: false\n{tags}".encode(),
    } | {f"{info}/licenses/{name}": path.read_bytes() for name, path in legal.items()}
    record = "".join(f"{name},sha256={digest(content)},{len(content)}\n" for name, content in members.items())
    members[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    path = out / f"{stem}-py3-none-{'.'.join(WHEEL_TAGS[platform])}.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for name, content in members.items():
            header = zipfile.ZipInfo(name)
            header.external_attr = (0o100755 if name == script else 0o100644) << 16
            wheel.writestr(header, content, zipfile.ZIP_DEFLATED)
    return path


def digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
