"""Drives headless Chromium through the DevTools protocol, over a pair of pipes."""

import base64
import json
import os
import select
import signal
import subprocess
import time
from pathlib import Path
from typing import Any

DEADLINE_S = 60
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowRight": 39}
FLAGS = [
    "--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-dev-shm-usage",
    "--no-sandbox",  # it cannot start one as root or in most containers, and shows only our files
    "--no-first-run", "--disable-background-networking", "--disable-component-update",
    "--disable-extensions", "--host-resolver-rules=MAP * ~NOTFOUND",
]  # fmt: skip
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


class Browser:
    """One tab. `problems` has each exception, console message, and request beyond the file."""

    def __init__(self, profile: Path) -> None:
        self.problems: list[str] = []
        self._url = ""
        self._received = b""
        self._calls = 0
        self._loaded = False
        self._session: dict[str, str] = {}
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", *FLAGS]
            + [f"--user-data-dir={profile}", "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def __enter__(self) -> "Browser":
        try:
            target = self.call("Target.createTarget", url="about:blank")
            self._session = self.call("Target.attachToTarget", flatten=True, **target)
            for domain in ("Page", "Runtime", "Log", "Network"):
                self.call(f"{domain}.enable")
            self.call("Emulation.setFocusEmulationEnabled", enabled=True)
            self.resize(1100, 800)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()

    def call(self, method: str, **params: object) -> dict:
        self._calls += 1
        message = {"id": self._calls, "method": method, "params": params} | self._session
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (answer := self._receive()).get("id") != self._calls:
            pass
        assert "error" not in answer, f"{method}: {answer['error']}"
        return answer["result"]

    def open(self, path: Path) -> None:
        """Returns once the page has been painted."""
        self._url, self._loaded = path.resolve().as_uri(), False
        self.call("Page.navigate", url=self._url)
        while not self._loaded:
            self._receive()
        self.evaluate(PAINTED)

    def evaluate(self, script: str) -> Any:
        answer = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, f"{script}: {answer['result']}"
        return answer["result"].get("value")

    def texts(self, selector: str) -> list[str]:
        """The text of each element that matches."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.map(element => element.textContent)")

    def locate(self, selector: str, text: str = "") -> dict[str, float]:
        """Scrolls to the first element that matches and holds the text, and gives its box."""
        return self.evaluate(f"""{{
            const element = [...document.querySelectorAll({json.dumps(selector)})]
                .find(element => element.textContent.includes({json.dumps(text)}));
            element.scrollIntoView({{block: "center"}});
            {PAINTED}.then(() => element.getClientRects()[0].toJSON());
        }}""")

    def mouse(self, kind: str, x: float, y: float, **more: object) -> None:
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, **more)

    def drag(self, x: float, y: float, by: float = 0) -> None:
        """Without a distance, it is a click."""
        self.mouse("Pressed", x, y, button="left", clickCount=1)
        if by:
            self.mouse("Moved", x + by, y, button="left")
        self.mouse("Released", x + by, y, button="left", clickCount=1)
        self._settle()

    def click(self, selector: str, text: str = "") -> float:
        """Returns the seconds from the press until the answer was painted."""
        box = self.locate(selector, text)
        began = time.monotonic()
        self.drag(box["x"] + min(8, box["width"] / 2), box["y"] + box["height"] / 2)
        return time.monotonic() - began

    def press(self, *keys: str) -> None:
        for key in keys:
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            event = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)
            self._settle()

    def resize(self, width: int, height: int) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def _settle(self) -> None:
        """Lets the events that input has queued, such as hashchange, run and be painted."""
        self.evaluate(f"new Promise(done => setTimeout(done)).then(() => {PAINTED})")

    def _receive(self) -> dict:
        while b"\0" not in self._received:
            ready, _, _ = select.select([self._process.stdout], [], [], DEADLINE_S)
            data = os.read(self._process.stdout.fileno(), 1 << 20) if ready else b""
            if not data:
                raise OSError("chromium has ended, or does not answer")
            self._received += data
        text, self._received = self._received.split(b"\0", 1)
        message = json.loads(text)
        self._notice(message.get("method"), message.get("params", {}))
        return message

    def _notice(self, method: str | None, params: dict) -> None:
        if method == "Page.loadEventFired":
            self._loaded = True
        elif method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.problems.append(json.dumps(params))
        elif method == "Network.requestWillBeSent":
            if params["request"]["url"] not in (self._url, "data:,"):
                self.problems.append(f"request for {params['request']['url']}")
