"""Packs build/python as a wheel: for make as a script, and for pip as a build backend. It needs no other package."""

import base64
import hashlib
import platform
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VERSION = (ROOT / "internal/config/version.txt").read_text().strip()
NAME = f"tutti-{VERSION}"
TAG = f"py3-none-linux_{platform.machine()}"
LIBRARIES = ("tutti/lib/libtutti.so.0", "tutti/lib/tutti/libtutti-engine.so")

# PyTorch is no requirement, since pip would choose its build for GPUs.
METADATA = f"""\
Metadata-Version: 2.4
Name: tutti
Version: {VERSION}
Summary: A fast backend for torch.distributed on CPUs
License-Expression: Apache-2.0
License-File: LICENSE
Requires-Python: >=3.10
"""


def pack(directory: str) -> str:
    """Writes the wheel of what make has built, and returns its name."""
    sources = [path for pattern in ("*.py", "py.typed") for path in (ROOT / "python/tutti").rglob(pattern)]
    names = [*sorted(path.relative_to(ROOT / "python").as_posix() for path in sources), *LIBRARIES]
    info = f"{NAME}.dist-info"
    files = {name: (ROOT / "build/python" / name).read_bytes() for name in names} | {
        f"{info}/METADATA": METADATA.encode(),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nGenerator: tutti\nRoot-Is-Purelib: false\nTag: {TAG}\n".encode(),
        f"{info}/entry_points.txt": b"[torch.backends]\ntutti = tutti:_register_with_torch\n",
        f"{info}/licenses/LICENSE": (ROOT / "LICENSE").read_bytes(),
    }
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()

    wheel = Path(directory, f"{NAME}-{TAG}.whl")
    wheel.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return wheel.name


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    subprocess.run(["make", "-C", ROOT, "python"], check=True)
    return pack(wheel_directory)


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    archive = Path(sdist_directory, f"{NAME}.tar.gz").resolve()
    contents = [f"--prefix={NAME}/", f"--add-virtual-file={NAME}/PKG-INFO:{METADATA}", "HEAD"]
    subprocess.run(["git", "-C", ROOT, "archive", "-o", archive, *contents], check=True)
    return archive.name


if __name__ == "__main__":
    pack(sys.argv[1])
