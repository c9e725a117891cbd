"""Run folders written from made-up results."""

from statistics import fmean

from vrbench.records import ask_folder
from vrbench.records.answers import Mark
from vrbench.records.results import VideoResult
from vrbench.records.run_folder import ResultsWriter, write_summary
from vrbench.report.leaderboard import rank
from vrbench.report.outcomes import outcomes


def video(model, level, solved, **fields):
    place = {"game": "maze", "skin": "plain", "difficulty": "easy", "level": f"easy_{level:04d}"}
    scores = {} if solved is None else {"solved": solved, "sr": float(solved), "pr": 1.0 if solved else 0.25}
    return VideoResult(f"{model}/{level}.mp4", model, **(place | scores | fields))


def video_run(out, results, **config):
    with ResultsWriter(out) as writer:
        for result in results:
            writer.add(result)
    write_summary(out, {"config": config})
    return out


def puzzle_run(out, credits_by_model, answer="up", **settings):
    models = [{"id": model} for model in credits_by_model]
    ask_folder.begin_run(out, "puzzles", settings, models)
    for model, credits in credits_by_model.items():
        folder, marks = ask_folder.model_folder(out, model), []
        for level, credit in enumerate(credits):
            name, status = f"maze/plain/easy/easy_{level:04d}", "unanswered" if credit is None else "marked"
            detail = {"game": "maze", "skin": "plain", "difficulty": "easy", "sr": credit}
            detail |= {"moves_made": 1, "illegal": None, "mr": credit}
            marks.append(Mark(f"{name}#0", "maze", name, status, credit, "", [], answer, ["up"], ["up"], detail=detail))
        ask_folder.write_marks(folder, marks)
        given = [credit for credit in credits if credit is not None]
        counts = {"questions": len(credits), "answered": len(given)}
        means = counts | dict.fromkeys(("pr", "mr", "step", "unparsed")) | {"sr": fmean(given) if given else None}
        scores = {"protocol_name": "vrbench", "samples": 1, "overall": means, "by_game": {"maze": means}}
        scores["by_difficulty"] = {"maze": {"easy": means}}
        ask_folder.write_versioned(folder / ask_folder.SCORES_FILE, {"id": model, "counts": counts, "scores": scores})
    write_summary(out, {"kind": "questions", "benchmark": "puzzles", "settings": settings, "models": models})
    return out


def leaderboard_of(runs):
    return rank(outcomes(runs), runs)
