"""Times the web page in headless Chromium: how soon the GPT's validation loss is under 2.0, and the longest stall.

    scripts/cross wasm && cmake --build build-wasm --target web_page
    python3 bench/web_page.py build-wasm/examples/web/index.html tinyshakespeare.txt [--picture FILE.png]

The page's tests drive it through the same class.
"""

from __future__ import annotations

import argparse
import base64
import json
import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 600

# Chromium's own traffic is switched off. It takes requests on descriptor 3 and answers on 4.
LAUNCH = (
    "exec chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage --disable-background-networking "
    '--disable-component-update --no-first-run --no-proxy-server --host-resolver-rules="MAP * ~NOTFOUND" '
    '--remote-debugging-pipe --user-data-dir="$0" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
)

WATCH = """
    window.seen = {stall: 0, reached: null};
    let last = performance.now();
    setInterval(() => { seen.stall = Math.max(seen.stall, performance.now() - last); last = performance.now(); }, 10);
    worker.addEventListener("message", ({data}) => {
        if (data.valLoss < 2) seen.reached ??= performance.now() - startedAt;
    });
"""


class Page:
    """One tab, driven through the DevTools protocol."""

    def __init__(self, browser: subprocess.Popen[bytes], path: Path) -> None:
        assert browser.stdin and browser.stdout
        self.requests, self.answers = browser.stdin, browser.stdout
        self.unread = b""
        self.last_id = 0
        self.events: list[dict[str, Any]] = []
        self.session: dict[str, str] = {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setDeviceMetricsOverride", width=1040, height=780, deviceScaleFactor=1, mobile=False)
        self.call("Page.navigate", url=path.resolve().as_uri())
        self.wait_until("location.protocol === 'file:' && document.readyState === 'complete'")

    def receive(self) -> dict[str, Any]:
        while b"\0" not in self.unread:
            ready = select.select([self.answers], [], [], PATIENCE_SECONDS)[0]
            if not (more := ready and os.read(self.answers.fileno(), 1 << 20)):
                raise RuntimeError("Chromium has stopped answering")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        return dict(json.loads(text))

    def call(self, method: str, **parameters: Any) -> Any:
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": parameters, **self.session}
        self.requests.write(json.dumps(request).encode() + b"\0")
        self.requests.flush()
        while (message := self.receive()).get("id") != self.last_id:
            self.events.append(message)
        if "error" in message or "exceptionDetails" in message["result"]:
            raise RuntimeError(f"{method}: {message}")
        return message["result"]

    def evaluate(self, script: str) -> Any:
        return self.call("Runtime.evaluate", expression=script, returnByValue=True)["result"].get("value")

    def wait_until(self, condition: str) -> None:
        end = time.monotonic() + PATIENCE_SECONDS
        while not self.evaluate(condition):
            if time.monotonic() > end:
                raise TimeoutError(condition)
            time.sleep(0.1)

    def text_of(self, name: str) -> str:
        return str(self.evaluate(f"element('{name}').textContent"))

    def click(self, name: str) -> None:
        self.evaluate(f"element('{name}').click()")

    def choose_file(self, path: Path) -> None:
        field = self.call("Runtime.evaluate", expression="files = [], element('file')")["result"]["objectId"]
        self.call("DOM.setFileInputFiles", files=[str(path.resolve())], objectId=field)
        self.wait_until("files.length > 0")

    def train(self) -> None:
        self.click("train")
        self.wait_until("!training")

    def picture(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])


@contextmanager
def open_page(path: Path) -> Iterator[Page]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        pipe = subprocess.PIPE
        # A group of its own lets all of Chromium be ended. A session of its own would lose the caller's priority.
        with subprocess.Popen(["sh", "-c", LAUNCH, profile], stdin=pipe, stdout=pipe, preexec_fn=os.setpgrp) as browser:
            try:
                yield Page(browser, path)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(browser.pid, signal.SIGKILL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("page", type=Path)
    parser.add_argument("text", type=Path)
    parser.add_argument("--picture", type=Path, help="where to put a picture of the page at the end")
    arguments = parser.parse_args()
    with open_page(arguments.page) as page:
        page.choose_file(arguments.text)
        page.evaluate(WATCH)
        page.train()
        seen = page.evaluate("seen")
        print(page.text_of("fault") or page.text_of("status"))
        print(f"under 2.0 after {seen['reached'] / 1000:.1f} s" if seen["reached"] else "never under 2.0")
        print(f"the longest wait for a 10 ms timer was {seen['stall']:.0f} ms")
        if arguments.picture:
            arguments.picture.write_bytes(page.picture())


if __name__ == "__main__":
    main()
