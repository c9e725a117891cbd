from benchmarks import gpu

REWARD = """64 uint8 clips on cuda: 9.00 s, 7.1 clips/s, 64 solved, 2.00 GB beyond the frames (first call)
64 uint8 clips on cuda: 0.08 s, 800.0 clips/s, 64 solved, 2.00 GB beyond the frames
"""
SCORING = """OpenCV baseline, ncc: 3.80 videos/s
vrbench, ncc, cold cache, cuda:0, nvdec: 41.50 videos/s (10.9×), 50.00 without start-up (80% of the ceiling)
vrbench, ncc, warm cache, cuda:0, nvdec: 90.25 videos/s (23.8×), 99.00 without start-up (80% of the ceiling)
"""


def test_figures_are_set_against_their_targets_and_a_missing_one_fails(tmp_path):
    steps = {step.title: step for step in gpu.gpu_steps([], tmp_path)}

    def outcomes(title, output):
        return [(row.measured, row.outcome) for row in gpu.read_figures(steps[title], output, failed=False)]

    assert outcomes("Reward", REWARD) == [("800", "met")]
    assert outcomes("Scoring by ncc", SCORING) == [("90.25", "MISSED"), ("41.5", "ran")]
    assert outcomes("Real clips, without start-up", SCORING) == [("80", "met"), ("not measured", "FAILED")]
    assert outcomes("Rendering", "| maze | 1.0 (5) | 80% | 12,500 |\n") == [("12,500", "ran")]
    assert outcomes("Reward", "") == [("not measured", "FAILED")]


def test_a_step_that_fails_is_a_row_and_not_an_exception(tmp_path):
    rows = gpu.run(gpu.Step("Absent", ["json.tool", str(tmp_path / "absent.json")]))
    assert [row.outcome for row in rows] == ["FAILED"]
