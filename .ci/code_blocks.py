"""Run the Python blocks of each Markdown page, in order, as one script in an empty folder."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

for page in map(Path, sys.argv[1:]):
    if blocks := re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        print(f"{page}: {len(blocks)} blocks", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "page.py").write_text("\n".join(blocks))
            subprocess.run([sys.executable, "page.py"], cwd=folder, check=True)
