"""Times writing the review page for many results, and using it in headless Chromium.

    python bench/review_page.py RESULTS

RESULTS is a folder that `sceneparse parse` wrote. Its results are repeated up to `--count`.
"""

import argparse
import os
import shutil
import tempfile
import time
from itertools import cycle
from pathlib import Path

from selenium import webdriver

from sceneparse.data.results import find_results, result_files
from sceneparse.report.review import write_review

# Each step runs, waits for the element that shows it is done, and is timed up to the next frame.
STEPS = {
    "filter by class": ("byId('class').selectedIndex = 1; byId('class').onchange()", ".card"),
    "search": ("byId('class').value = ''; byId('search').value = 'a'; byId('search').oninput()", ".card"),
    "sort by name": ("byId('order').value = 'name'; byId('order').onchange()", ".card"),
    "next page": ("byId('later').click()", ".card"),
    "open a result": ("document.querySelector('.card').click()", "#facts h3"),
}
TIMED = """const [selector, done] = arguments, start = performance.now(); %s;
const wait = () => document.querySelector(selector) ? setTimeout(() => done(performance.now() - start))
    : requestAnimationFrame(wait);
requestAnimationFrame(wait);"""


def use(index):
    options = webdriver.ChromeOptions()
    for flag in ("--headless", "--window-size=1400,900", *["--no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        browser.get(index.as_uri())
        loaded = browser.execute_script("return performance.getEntriesByType('navigation')[0].duration")
        print(f"load: {loaded:.0f} ms")
        for name, (script, selector) in STEPS.items():
            print(f"{name}: {browser.execute_async_script(TIMED % script, selector):.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--count", type=int, default=10_000)
    args = parser.parse_args()
    stems = [path.with_suffix("") for path, _ in find_results(args.results.absolute())]
    with tempfile.TemporaryDirectory() as folder:
        for number, stem in zip(range(args.count), cycle(stems)):
            for file, link in zip(result_files(stem), result_files(Path(folder, str(number))), strict=True):
                link.symlink_to(file)
        wall, cpu = time.perf_counter(), time.process_time()
        index = write_review(folder, Path(folder, "review"))
        print(f"writing: {time.perf_counter() - wall:.1f} s, {time.process_time() - cpu:.1f} s of CPU")
        use(index)
