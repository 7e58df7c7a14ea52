"""A working copy of the Snakemake workflow."""

import shutil
import tempfile
from importlib import resources
from pathlib import Path

from seqhmm.errors import OptionError
from seqhmm.formats.files.paths import PathLike

_PARTS = ("Snakefile", "rules", "schemas", "envs", "profiles")
_EXAMPLE_GENOMES = ("lambda.fa", "hiv1.fa")
_EXECUTABLE = 0o755


def _source_folder() -> Path:
    """The folder that holds `workflows` and `data`: part of the package in a wheel, and else the checkout."""
    package = Path(str(resources.files("seqhmm")))
    return package / "bundled" if (package / "bundled").is_dir() else package.parent


def _sources() -> dict[Path, Path]:
    """Each file of the copy, with the file that it comes from."""
    root = _source_folder()
    workflows = root / "workflows"
    parts = [workflows / name for name in _PARTS]
    files = [file for part in parts for file in (part, *sorted(part.rglob("*"))) if file.is_file()]
    sources = {file.relative_to(workflows): file for file in files}
    sources |= {Path(file.name): file for file in (workflows / "starter").iterdir()}
    return sources | {Path("data", name): root / "data" / name for name in _EXAMPLE_GENOMES}


def workflow(folder: PathLike) -> None:
    """Write the Snakemake workflow into a folder, with settings and two small samples so that it runs as it is.

    Raises:
        OptionError: If the folder already holds one of the files. Nothing is written then.
    """
    folder = Path(folder)
    sources = _sources()
    for name in sources:
        if (folder / name).exists():
            raise OptionError(f"{folder / name} exists, and would be replaced; name a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    # Copied first and then moved, so that a full disk leaves no part of it.
    with tempfile.TemporaryDirectory(dir=folder) as staging:
        for name, source in sources.items():
            copy = Path(staging, name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
            if source.read_bytes().startswith(b"#!"):
                copy.chmod(_EXECUTABLE)
        for name in sources:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        for name in sources:
            Path(staging, name).rename(folder / name)
