"""Turns each ```cpp block of some Markdown pages into a test, in one C++ file.

usage: extract_examples.py OUTPUT DEVICE_OUTPUT PAGE ...

A block is either statements or a whole program. A ```text block directly after it is what it must print.
CUPRIC_DEVICE_CODE moves to global scope. A block that starts with a comment such as `// kernels.cuh` is that
file: it is written beside the outputs, and DEVICE_OUTPUT includes it.
"""

import re
import sys
from pathlib import Path

EXAMPLE = re.compile(r"^```cpp\n(?P<code>.*?)^```\n(?:\s*^```text\n(?P<output>.*?)^```)?", re.M | re.S)
INCLUDE = re.compile(r"^#include.*$", re.M)
DEVICE_CODE = re.compile(r"^CUPRIC_DEVICE_CODE\(.*?^\)$", re.M | re.S)
FILE_NAME = re.compile(r"// (\w+\.cuh)\b")


def test_for(page: Path, example: re.Match[str]) -> str:
    line = example.string.count("\n", 0, example.start("code")) + 1
    name = re.sub(r"\W", "_", f"{page.stem}_line_{line}")
    includes = "\n".join(INCLUDE.findall(example["code"]))
    device_code = "\n".join(DEVICE_CODE.findall(example["code"]))
    host_code = DEVICE_CODE.sub(lambda block: "\n" * block[0].count("\n"), example["code"])
    code = f'#line {line} "{page}"\n' + INCLUDE.sub("", host_code)
    program = code.replace("int main()", "void run()") if "int main()" in code else f"void run() {{\n{code}}}"
    output = example["output"] or ""
    return f"""{includes}
{device_code}
namespace {name} {{
{program}
}}
TEST(Docs, {name}) {{
  testing::internal::CaptureStdout();
  EXPECT_NO_THROW({name}::run());
  EXPECT_EQ(testing::internal::GetCapturedStdout(), R"output({output})output");
}}
"""


def main() -> None:
    output, device_output, *pages = map(Path, sys.argv[1:])
    tests, device_includes = [], []
    for page in pages:
        for example in EXAMPLE.finditer(page.read_text()):
            if file := FILE_NAME.match(example["code"]):
                device_output.with_name(file[1]).write_text(example["code"])
                device_includes.append(f'#include "{file[1]}"\n')
            else:
                tests.append(test_for(page, example))
    device_output.write_text("".join(device_includes))
    output.write_text(
        '#include <cupric/kernel.hpp>\n#include <iostream>\n#include "support/checks.hpp"\n' + "".join(tests)
    )


if __name__ == "__main__":
    main()
