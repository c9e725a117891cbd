import base64
import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO

import pytest
from PIL import Image, ImageDraw

from vrbench.errors import InputError
from vrbench.games.registry import game_class
from vrbench.jobs import check_skin, skin
from vrbench.jobs.config import Config
from vrbench.render.skins import read_skin
from vrbench.render.skins.endpoint import SETTINGS

KEY = "made-up-key-123"


def painted(request):
    image = Image.new("RGB", (300, 200), "white")
    pen = ImageDraw.Draw(image)
    if b"poster" in request:
        for i, colour in enumerate(["gray", "red", "blue", "green", "gold"]):
            pen.rectangle((50 * i, 0, 50 * i + 50, 200), fill=colour)
    elif b"white background" in request:
        pen.ellipse((20, 20, 140, 140), fill="#e5383b")
        pen.ellipse((70, 70, 90, 90), fill="white")
    else:
        image.paste("#8a8f9c", (0, 0, 300, 200))
    image.save(png := BytesIO(), "PNG")
    return {"data": [{"b64_json": base64.b64encode(png.getvalue()).decode()}]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, route = self.rfile.read(int(self.headers["Content-Length"])), self.path.split("/")[-1]
        self.server.seen.append(route)
        status, answer = self.server.fault(route, body) or (200, painted(body))
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def no_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in SETTINGS:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def server(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.fault = [], lambda route, body: None
        values = (KEY, f"http://127.0.0.1:{server.server_port}/v1", "painter")
        lines = (f"{name}={value}\r\n" for name, value in zip(SETTINGS, values, strict=True))
        (tmp_path / ".env").write_text("".join(lines), "utf-8-sig")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def make(game="maze", theme="haunted library", **settings):
    skin.run(Config(job="skin", game=game, theme=theme, out="made", **settings))
    return read_skin(game_class(game).skin_spec, "made")


def test_a_seeded_skin_is_written_checked_and_not_overwritten(tmp_path, capsys):
    first = make(theme=None, seed=7)
    with pytest.raises(InputError, match="overwrite=true"):
        make(theme=None, seed=8)
    assert make(theme=None, seed=8, overwrite=True).phrases != first.phrases
    check_skin.run(Config(game="maze", skin="made,plain"))
    (tmp_path / "made/wall.png").unlink()
    with pytest.raises(SystemExit) as caught:
        check_skin.run(Config(game="maze", skin="made"))
    assert caught.value.code == 1
    assert "wall.png is missing" in capsys.readouterr().out


def test_a_theme_draws_an_anchor_and_then_cut_out_sprites(server):
    made = make()
    assert server.seen == ["generations", "edits", "edits", "edits"]
    player = made.images["player"]
    assert player.getpixel((20, 20))[3] == 0
    assert player.getpixel((128, 128)) == (255, 255, 255, 255)
    assert (made.phrases["player"], made.phrases["floor"]) == ("red character", "gray floor")


def test_an_endpoint_without_edits_or_response_format(server):
    def fault(route, body):
        if route == "edits":
            return 404, {}
        return (400, {"error": {"message": "Unknown: response_format"}}) if b"response_format" in body else None

    server.fault = fault
    assert len(make("pathfinder").images) == 3
    assert server.seen.count("edits") == 1


def test_a_failure_keeps_finished_pictures_and_hides_the_key(server, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    server.fault = lambda route, body: (401, {"error": {"message": f"bad key {KEY}"}}) if b"hero" in body else None
    with pytest.raises(InputError, match=r"player\.png.*401.*2 of 4") as caught:
        make()
    with pytest.raises(InputError, match="not empty"):
        make(theme="another theme")
    server.seen, server.fault = [], lambda route, body: None
    assert len(make().phrases) == 4
    assert server.seen == ["edits", "edits"]
    assert KEY not in str(caught.value) + caplog.text
    assert not any(KEY.encode() in path.read_bytes() for path in (tmp_path / "made").iterdir())


@pytest.mark.parametrize("answer", [{}, {"data": []}, {"data": [{"url": "x"}]}, {"data": [{"b64_json": "AAAA"}]}])
def test_an_answer_without_a_picture(server, answer):
    server.fault = lambda route, body: (200, answer)
    with pytest.raises(InputError, match="no readable picture"):
        make()


def test_a_colours_only_game_takes_a_palette_from_one_picture(server):
    assert len(set(make("maze3d").colours.values())) == 5
    assert server.seen == ["generations"]


def test_missing_settings_are_named():
    with pytest.raises(InputError, match="IMAGE_GEN_API_KEY, IMAGE_GEN_BASE_URL, IMAGE_GEN_MODEL"):
        make()
