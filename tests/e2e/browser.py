"""Drives a headless browser with a real mouse and keyboard: Chromium through the DevTools protocol,
and Firefox through Marionette. Neither can resolve a name."""

import base64
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

# Each key's code in Windows, and in WebDriver.
KEYS = {"Tab": (9, "\ue004"), "Enter": (13, "\ue006"), "Escape": (27, "\ue00c"),
        "End": (35, "\ue010"), "Home": (36, "\ue011"), "ArrowLeft": (37, "\ue012"),
        "ArrowUp": (38, "\ue013"), "ArrowRight": (39, "\ue014"), "ArrowDown": (40, "\ue015")}


class Browser:
    """What both have in common."""

    program = ""

    def __init__(self):
        if not shutil.which(self.program):
            raise unittest.SkipTest(f"{self.program} is not on PATH")
        self.home = Path(tempfile.mkdtemp(prefix="mmprof-browser-"))
        self.calls = 0

    def close(self):
        self.process.communicate(timeout=60)
        shutil.rmtree(self.home, ignore_errors=True)  # Its helpers may still be writing.

    def open(self, place):
        """Loads a path or an address afresh, even if only its fragment is new."""
        self.navigate("about:blank")
        self.navigate(place.as_uri() if isinstance(place, Path) else place)

    def wait_for(self, expression):
        deadline = time.monotonic() + 120
        while not self.evaluate(expression):
            assert time.monotonic() < deadline, f"{expression} never came true"
            time.sleep(0.01)

    def back(self):
        self.evaluate("""new Promise(done => {
            addEventListener("popstate", () => done(true), {once: true});
            history.back();
        })""")

    def click(self, x, y):
        self.drag((x, y))

    def type(self, text):
        for character in text:
            self.press(character)


class Chromium(Browser):
    program = "chromium"
    TROUBLE = {"Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded",
               "Page.javascriptDialogOpening"}

    def __init__(self):
        super().__init__()
        options = ["--headless", "--disable-gpu", "--remote-debugging-pipe", "--no-first-run",
                   "--disable-background-networking", "--disable-component-update",
                   "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server",
                   f"--user-data-dir={self.home}"]
        if os.geteuid() == 0:
            options.append("--no-sandbox")
        # Chromium reads commands from descriptor 3 and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", self.program,
             *options], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.unread = b""
        self.notices = []
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Log", "Network":  # Log has violations of a page's policy.
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.emulate()

    def close(self):
        self.session = {}
        self.send("Browser.close", {})
        super().close()

    def send(self, method, parameters):
        self.calls += 1
        message = {"id": self.calls, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()

    def receive(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.read1()
            assert more, "Chromium has exited"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.notices.append(message)
        return message

    def call(self, method, **parameters):
        self.send(method, parameters)
        while (message := self.receive()).get("id") != self.calls:
            pass
        assert "error" not in message, message
        return message["result"]

    def navigate(self, address):
        self.evaluate("window.isLeft = true")
        self.notices.clear()
        self.call("Page.navigate", url=address)
        self.wait_for("!window.isLeft && document.readyState === 'complete'")

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def troubles(self):
        return [notice for notice in self.notices if notice["method"] in self.TROUBLE]

    def requests(self):
        """The addresses that the page has asked for, other than its own."""
        return [notice["params"]["request"]["url"] for notice in self.notices
                if notice["method"] == "Network.requestWillBeSent"
                and notice["params"]["type"] != "Document"
                and not notice["params"]["request"]["url"].startswith("data:")]

    def emulate(self, width=1300, height=1000, scheme="light"):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])

    def picture(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def mouse(self, step, x, y, **more):
        self.call("Input.dispatchMouseEvent", type=step, x=x, y=y, **more)

    def hover(self, x, y):
        self.mouse("mouseMoved", x, y)

    def drag(self, first, *others):
        self.mouse("mousePressed", *first, button="left", clickCount=1)
        for point in others:
            self.mouse("mouseMoved", *point, button="left")
        self.mouse("mouseReleased", *(first, *others)[-1], button="left", clickCount=1)

    def zoom_by_wheel(self, x, y, distance):
        self.mouse("mouseWheel", x, y, deltaX=0, deltaY=distance, modifiers=2)

    def press(self, key):
        text = {"Enter": "\r"}.get(key, "" if key in KEYS else key)
        for step in "keyDown", "keyUp":
            self.call("Input.dispatchKeyEvent", type=step, key=key, text=text,
                      windowsVirtualKeyCode=KEYS.get(key, [0])[0])


class Firefox(Browser):
    program = "firefox-esr"
    PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0,
                   "network.captive-portal-service.enabled": False,
                   "network.connectivity-service.enabled": False, "fission.autostart": False,
                   "dom.ipc.processPrelaunch.enabled": False, "general.smoothScroll": False}

    def __init__(self):
        super().__init__()
        (self.home / "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n'
            for name, value in self.PREFERENCES.items()))
        self.process = subprocess.Popen(
            [self.program, "--headless", "--marionette", "--no-remote", "--profile", self.home],
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
            env={**os.environ, "HOME": str(self.home), "MOZ_HEADLESS_WIDTH": "1400",
                 "MOZ_HEADLESS_HEIGHT": "1200"})
        port = self.home / "MarionetteActivePort"
        while not (port.exists() and port.read_text()):
            assert self.process.poll() is None, "Firefox has exited"
            time.sleep(0.05)
        with socket.create_connection(("127.0.0.1", int(port.read_text()))) as connection:
            self.stream = connection.makefile("rwb")
        self.receive()
        self.call("WebDriver:NewSession")
        self.call("WebDriver:SetWindowRect", width=1300, height=1100)

    def close(self):
        self.stream.close()
        self.process.terminate()
        super().close()

    def receive(self):
        size = b""
        while not size.endswith(b":"):
            more = self.stream.read(1)
            assert more, "Firefox has exited"
            size += more
        return json.loads(self.stream.read(int(size[:-1])))

    def call(self, method, **parameters):
        self.calls += 1
        message = json.dumps([0, self.calls, method, parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result.get("value")

    def navigate(self, address):
        self.call("WebDriver:Navigate", url=address)
        self.evaluate("""window.troubles = [], ["error", "unhandledrejection"].forEach(type =>
            addEventListener(type, event => troubles.push(`${event.message ?? event.reason}`)))""")

    def evaluate(self, expression):
        return self.call("WebDriver:ExecuteScript", script=f"return ({expression})", args=[])

    def troubles(self):
        """Only those since the page was loaded."""
        return self.evaluate("window.troubles")

    def requests(self):
        return self.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")

    def picture(self):
        return base64.b64decode(self.call("WebDriver:TakeScreenshot", full=False))

    def act(self, **devices):
        self.call("WebDriver:PerformActions", actions=[
            {"type": device, "id": device, "actions": steps} for device, steps in devices.items()])

    @staticmethod
    def move(x, y):
        return {"type": "pointerMove", "x": round(x), "y": round(y)}

    def hover(self, x, y):
        self.act(pointer=[self.move(x, y)])

    def drag(self, first, *others):
        self.act(pointer=[self.move(*first), {"type": "pointerDown", "button": 0},
                          *(self.move(*point) for point in others),
                          {"type": "pointerUp", "button": 0}])

    def zoom_by_wheel(self, x, y, distance):
        pause, control = {"type": "pause"}, "\ue009"
        self.act(key=[{"type": "keyDown", "value": control}, pause,
                      {"type": "keyUp", "value": control}],
                 wheel=[pause, {**self.move(x, y), "type": "scroll", "deltaX": 0,
                                "deltaY": distance}])

    def press(self, key):
        value = KEYS[key][1] if key in KEYS else key
        self.act(key=[{"type": step, "value": value} for step in ("keyDown", "keyUp")])
