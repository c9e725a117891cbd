"""Runs to a static site: index.html, and embed.html?embed=<panel id> for one panel."""

from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

from jinja2 import Environment, FileSystemLoader

from vrbench import __version__
from vrbench.report.locations import videos_folder
from vrbench.report.outcomes import outcomes
from vrbench.report.runs import Run, load_runs
from vrbench.report.site.comparison_data import write_pass_curves
from vrbench.report.site.failure_data import write_failure_data
from vrbench.report.site.private_paths import PrivatePaths
from vrbench.report.site.questions.data import write_question_data
from vrbench.report.site.questions.kept_imports import keep_imports
from vrbench.report.site.review_data import write_review_data
from vrbench.report.site.sharing import Sharing
from vrbench.report.site.site_data import SiteData
from vrbench.report.site.training_data import write_training_data
from vrbench.report.site.videos.data import write_video_data

_HERE = Path(__file__).parent
_PAGES = ("index.html", "embed.html")


def build_site(
    folders: Sequence[Path | str],
    out: Path,
    *,
    imports: Sequence[Path | str] = (),
    bundle_videos: bool | None = None,
    videos_url: str | None = None,
    tell: Callable[[str], object] = lambda notice: None,
) -> Path:
    """Returns the path of index.html. `imports` are published score files, and need no run.

    With neither `bundle_videos` nor `videos_url`, it does as the last build in `out` did.
    `tell` is given each notice that the page has, such as that of videos that were not found.
    """
    sharing, runs = Sharing.chosen(bundle_videos, videos_url), load_runs(folders) if folders or not imports else []
    data = SiteData(out, sharing, PrivatePaths(_local_folders(runs, out)))
    for page in _PAGES:
        data.require_own(page)
    with data:
        table = outcomes(runs)
        panels, models = write_video_data(runs, table, data)
        if "pass-at-k" in panels:
            write_pass_curves(table, data)
        for write in (write_failure_data, write_training_data, write_review_data):
            panels += write(runs, table, data)
        question_panels, colours = write_question_data(runs, imports, data)
        panels += question_panels
        keep_imports(imports, data)
        drawn_lines = {run.settings.get("answer") for run in runs if run.kind == "videos"} == {"line"}
        names = [run.name for run in runs] or ["none, only imports"]
        site = {"panels": panels, "models": models, "runs": names, "drawn_lines": drawn_lines}
        data.write("site", site | {"colours": colours, "notices": data.notices})
        _write_pages(data)
    for notice in data.notices:
        tell(notice)
    return out / _PAGES[0]


def _local_folders(runs: Sequence[Run], out: Path) -> Iterator[Path | str]:
    yield from (Path.home(), Path.cwd(), out.resolve())
    for run in runs:
        yield from (run.folder, run.folder.parent)
        for record in (run.sources, run.settings):
            yield from filter(None, map(record.get, ("videos", "dataset", "out")))
        yield from filter(None, [videos_folder(run, [out.resolve()])])


def _write_pages(data: SiteData) -> None:
    def copied(pattern: str) -> list[str]:
        names = sorted(path.relative_to(_HERE).as_posix() for path in _HERE.glob(pattern))
        for name in names:
            data.put(name, (_HERE / name).read_bytes())
        return names

    styles, scripts = copied("assets/*.css"), copied("assets/*.js") + copied("assets/panels/*.js")
    data.put("assets/plotly.min.js", _plotly_script().read_bytes())
    template = Environment(loader=FileSystemLoader(_HERE / "templates"), autoescape=True).get_template("page.html")
    for page in _PAGES:
        text = template.render(styles=styles, scripts=scripts, embedded=page == "embed.html", version=__version__)
        data.put(page, text.encode())


def _plotly_script() -> Path:
    """Found without importing the package."""
    spec = find_spec("plotly")
    if not (spec and spec.origin):
        raise ModuleNotFoundError("No module named 'plotly'", name="plotly")
    return Path(spec.origin).parent / "package_data/plotly.min.js"
