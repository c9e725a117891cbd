"""Run folders written from made-up results."""

from vrbench.records import ask_folder
from vrbench.records.marks import Mark
from vrbench.records.results import VideoResult
from vrbench.records.run_folder import ResultsWriter, write_summary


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


def puzzle_run(out, credits_by_model, answer="up"):
    models = [{"id": model} for model in credits_by_model]
    ask_folder.begin_run(out, "puzzles", {}, models)
    for model, credits in credits_by_model.items():
        folder, marks = ask_folder.model_folder(out, model), []
        for level, credit in enumerate(credits):
            name, status = f"maze/plain/easy/easy_{level:04d}", "unanswered" if credit is None else "marked"
            detail = {"game": "maze", "skin": "plain", "difficulty": "easy", "sr": credit}
            marks.append(Mark(f"{name}#0", "maze", name, status, credit, "", [], answer, detail=detail))
        ask_folder.write_marks(folder, marks)
        ask_folder.write_versioned(folder / ask_folder.SCORES_FILE, {"counts": {}})
    write_summary(out, {"kind": "questions", "benchmark": "puzzles", "settings": {}, "models": models})
    return out
