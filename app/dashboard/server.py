"""Serve the page from this process, where the scenario and the plug-ins are loaded."""

import os
import socket
import warnings
import webbrowser
from ipaddress import ip_address
from pathlib import Path
from threading import Thread

import uvicorn
from starlette.middleware.trustedhost import TrustedHostMiddleware

from trustsim.agents.errors import InputError
from trustsim.analysis.live.settings import single
from trustsim.analysis.live.watch import Watch
from trustsim.sim.scenario import Scenario

# Solara takes its settings from the environment when it is imported.
SOLARA = {
    "SOLARA_APP": "trustsim.app.dashboard.page",
    "SOLARA_MODE": "production",
    "SOLARA_ASSETS_PROXY": "true",  # Scripts and fonts come from the package solara-assets.
    "SOLARA_TELEMETRY_MIXPANEL_ENABLE": "false",
    "SOLARA_THEME_SHOW_BANNER": "false",
    "SOLARA_THEME_LOADER": "plain",
    "SOLARA_THEME_TITLE": "trustsim",
}


def serve(name: str, scenario: Scenario, host: str, port: int, browser: bool) -> None:
    """Serve until Ctrl-C."""
    with _listener(host, port) as listener:
        print("Preparing the run.", flush=True)
        try:
            # A fault shows here rather than in the browser, and the page finds the loops compiled.
            Watch(single(scenario, next(iter(scenario.cases), None))).step()
        except InputError as error:
            raise InputError(f"{name}: {error}") from error

        os.environ.update(SOLARA)
        warnings.filterwarnings("ignore", "Cookies with samesite=none")  # Advice on embedding.
        from solara.server.starlette import app

        from trustsim.app.dashboard import page

        page.SERVED.update(name=Path(name).stem, scenario=scenario)
        address, port = listener.getsockname()
        # Or any web site could read the page, by pointing a name of its own at this machine.
        names = [host, address, "localhost"] if ip_address(address).is_loopback else ["*"]
        config = uvicorn.Config(TrustedHostMiddleware(app, names), log_level="warning")
        url = f"http://{'127.0.0.1' if ip_address(address).is_unspecified else address}:{port}"
        print(f"The dashboard is at {url} until Ctrl-C.", flush=True)
        if browser:
            # A browser in the terminal would hold up this thread until it quits.
            Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        uvicorn.Server(config).run([listener])


def _listener(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port))
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(
            f"cannot listen on {host}:{port}: {cause}. Choose another --port or --host."
        ) from None
