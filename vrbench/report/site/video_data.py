def write_video_data(runs, data):
    return []
