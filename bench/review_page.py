"""Times writing the review page for many results, and using it in headless Chromium.

    python bench/review_page.py RESULTS

RESULTS is a folder that `sceneparse parse` wrote. Its results are repeated up to `--count`.
"""

import argparse
import json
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
        browser.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})

        def worked():
            metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
            return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

        browser.get(index.as_uri())
        loaded = browser.execute_script("return performance.getEntriesByType('navigation')[0].duration")
        print(f"load: {loaded:.0f} ms, {worked():.0f} ms of the main thread's CPU")
        for name, (script, selector) in STEPS.items():
            before, taken = worked(), browser.execute_async_script(TIMED % script, selector)
            print(f"{name}: {taken:.0f} ms, {worked() - before:.0f} ms of the main thread's CPU", flush=True)


def repeat_rows(script, count):
    """Lengthens the index. It is all that the page reads of the results that it is not showing."""
    index = json.loads(json.loads(script.read_text().removeprefix("showIndex(JSON.parse(")[:-4]))
    index["rows"] = [{**row, "name": str(k)} for k, row in zip(range(count), cycle(index["rows"]))]
    script.write_text(f"showIndex(JSON.parse({json.dumps(json.dumps(index))}));")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--written", type=int, help="write only this many, and repeat their index rows")
    args = parser.parse_args()
    stems = [path.with_suffix("") for path, _ in find_results(args.results.absolute())]
    with tempfile.TemporaryDirectory() as folder:
        for number, stem in zip(range(args.written or args.count), cycle(stems)):
            for file, link in zip(result_files(stem), result_files(Path(folder, str(number))), strict=True):
                link.symlink_to(file)
        wall, cpu = time.perf_counter(), time.process_time()
        index = write_review(folder, Path(folder, "review"))
        print(f"writing: {time.perf_counter() - wall:.1f} s, {time.process_time() - cpu:.1f} s of CPU")
        if args.written:
            repeat_rows(index.with_suffix(".js"), args.count)
        use(index)
