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
    folders = {name: ROOT / SETUP["package-dir"].get(name, name.replace(".", "/")) for name in SETUP["package-data"]}
    packaged = {
        file for name, globs in SETUP["package-data"].items() for one in globs for file in folders[name].glob(one)
    }
    files = {file for folder in SETUP["package-dir"].values() for file in (ROOT / folder).rglob("*.*")}
    assert {file for file in files if file.is_file() and file.suffix not in (".py", ".pyc")} == packaged


def test_every_exported_name_loads():
    import agentsf

    assert all(getattr(agentsf, name).__name__ == name for name in exported)
