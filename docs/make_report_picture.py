"""Remake docs/report.png from new levels and the scripted players: python docs/make_report_picture.py [FOLDER]

FOLDER keeps the run, so that a second call only takes the picture. It needs Chromium.
"""

import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from vrbench.games.registry import default_games
from vrbench.report.site.build import build_site

WIDTH_PX = 1200
SHOWN = (("maze", "cheated"), ("maze3d", "solved"), ("trapfield", "cheated"), ("sokoban", "solved"))


def take_picture(run: Path) -> Image.Image:
    """The first screen, above a row of the explorer's cards."""
    if not (run / "summary.json").exists():
        settings = [f"game={','.join(default_games())}", "difficulty=easy", "skin=garden", "count=2", f"out={run}"]
        subprocess.run([sys.executable, "-m", "vrbench.run", "job=experiment", *settings], check=True)
    index = build_site([run], run / "report")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH_PX, "height": 1400})
        page.goto(index.as_uri())
        method = page.wait_for_selector(".method").bounding_box()
        shots = [page.screenshot(clip={"x": 0, "y": 0, "width": WIDTH_PX, "height": method["y"] + 40})]
        page.goto(f"{index.as_uri()}#Videos")
        page.wait_for_selector(".card")
        cards = []
        for game, verdict in SHOWN:
            page.get_by_label("Game").select_option(game)
            page.get_by_label("Verdict").select_option(verdict)
            card = page.locator(f".card:has(.badge.{verdict})", has_text=f"{game} ·").last
            card.wait_for()
            page.wait_for_function("[...document.querySelectorAll('video')].every((video) => video.readyState > 1)")
            cards.append(card.screenshot())
    top, *pictures = (Image.open(io.BytesIO(shot)).convert("RGB") for shot in shots + cards)
    sheet = Image.new("RGB", (WIDTH_PX, top.height + max(each.height for each in pictures) + 28), top.getpixel((0, 0)))
    sheet.paste(top)
    for place, picture in enumerate(pictures):
        sheet.paste(picture, (32 + place * (picture.width + 20), top.height))
    return sheet


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        picture = take_picture(Path(sys.argv[1] if sys.argv[1:] else scratch).resolve())
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3).save(
        Path(__file__).with_name("report.png"), optimize=True
    )
