import re
from pathlib import Path

import pytest

from support import finish

EXAMPLES = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/python.md").read_text(), re.DOTALL)
assert EXAMPLES


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_runs(python, example, tmp_path):
    finish(python(f"import os, sys; os.chdir(sys.argv[1])\n{example}", tmp_path))
