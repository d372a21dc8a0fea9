"""Turns each ```cpp block of some Markdown pages into a test, in one C++ file.

usage: extract_examples.py OUTPUT PAGE ...

A block is either statements or a whole program. A ```text block directly after it is what it must print.
"""

import re
import sys
from pathlib import Path

EXAMPLE = re.compile(r"^```cpp\n(?P<code>.*?)^```\n(?:\s*^```text\n(?P<output>.*?)^```)?", re.M | re.S)
INCLUDE = re.compile(r"^#include.*$", re.M)


def test_for(page: Path, example: re.Match[str]) -> str:
    line = example.string.count("\n", 0, example.start("code")) + 1
    name = re.sub(r"\W", "_", f"{page.stem}_line_{line}")
    includes = "\n".join(INCLUDE.findall(example["code"]))
    code = f'#line {line} "{page}"\n' + INCLUDE.sub("", example["code"])
    program = code.replace("int main()", "void run()") if "int main()" in code else f"void run() {{\n{code}}}"
    output = example["output"] or ""
    return f"""{includes}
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
    output, *pages = map(Path, sys.argv[1:])
    tests = [test_for(page, example) for page in pages for example in EXAMPLE.finditer(page.read_text())]
    output.write_text('#include <iostream>\n#include "support/checks.hpp"\n' + "".join(tests))


if __name__ == "__main__":
    main()
