"""make_wheel.py FOLDER NAME VERSION CONTENTS [EXTRA:REQUIREMENT...] packs the folder CONTENTS as a wheel."""

import pathlib
import sys
import zipfile


def make_wheel(folder: str, name: str, version: str, contents: str, *extras: str) -> None:
    stem = f"{name.replace('-', '_')}-{version}"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    for extra, requirement in (entry.split(":") for entry in extras):
        metadata += f"Provides-Extra: {extra}\nRequires-Dist: {requirement}; extra == '{extra}'\n"
    with zipfile.ZipFile(f"{folder}/{stem}-py3-none-any.whl", "w") as wheel:
        for file in pathlib.Path(contents).rglob("*"):
            if file.is_file():
                wheel.write(file, file.relative_to(contents))
        wheel.writestr(f"{stem}.dist-info/METADATA", metadata)
        wheel.writestr(
            f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr(f"{stem}.dist-info/RECORD", "")


if __name__ == "__main__":
    make_wheel(*sys.argv[1:])
