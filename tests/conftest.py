import gc
import shutil

import pytest

# Imports and figures make many objects, which are quicker to collect less often.
gc.set_threshold(100_000)


@pytest.fixture
def browser():
    """Chromium, with its own use of the network turned off."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on the PATH")
    from playwright.sync_api import sync_playwright  # The checks of an install lack it.

    unwanted = "gpu", "quic", "background-networking", "component-update", "sync"
    flags = ["--no-first-run", *(f"--disable-{each}" for each in unwanted)]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        yield browser
        browser.close()


@pytest.fixture
def damage():
    """A function that makes a few random edits to a file's bytes, to fuzz a reader."""
    pieces = [bytes([byte]) for byte in b"\"',;\t \n\r#%*-.0179e[]{}<>/:\0\xff"]
    pieces += [b"", b"", b"nan", b"1e999", b"9" * 30, "é٣²".encode()]

    def damage(content, rng):
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(content) + 1)
            end = start + rng.choice([0, 0, 1, 1, 5, 40])
            content = content[:start] + rng.choice(pieces) + content[end:]
        return content

    return damage
