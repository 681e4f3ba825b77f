import tomllib
from pathlib import Path

from agentsf import __all__ as exported

ROOT = Path(__file__).parents[1]
SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]


def test_every_package_is_listed_since_the_wheel_silently_leaves_out_the_rest():
    found = {
        ".".join([package, *file.parent.relative_to(ROOT / folder).parts])
        for package, folder in SETUP["package-dir"].items()
        for file in (ROOT / folder).rglob("*.py")
    }
    assert found == set(SETUP["packages"])


def test_every_other_file_in_a_package_is_package_data():
    files = [file for folder in SETUP["package-dir"].values() for file in (ROOT / folder).rglob("*.*")]
    suffixes = {file.suffix for file in files if file.is_file()} - {".py", ".pyc"}
    assert suffixes <= {Path(pattern).suffix for pattern in SETUP["package-data"]["*"]}


def test_every_exported_name_loads():
    import agentsf

    assert all(getattr(agentsf, name).__name__ == name for name in exported)
