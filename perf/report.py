"""`bench report` on the 60 runs of `tib`, with simulated records: `python perf/report.py`."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.store.records import Store

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from records import write_results

WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; from bench.cli.app import main; main()"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_results(Store(Path(folder)), "tib", lambda name: len(name) / 50)
        runs = len(list(Path(folder).glob("results/score/*")))
        for _ in range(3):
            start = time.perf_counter()
            command = [sys.executable, "-c", WITHOUT_TORCH, "report", "--suite", "tib", "--out", folder]
            subprocess.run(command, check=True, capture_output=True)
            figures = len(list(Path(folder).glob("reports/tib/*.pdf")))
            print(f"{runs} runs, {figures} figures: {time.perf_counter() - start:.1f} s")
