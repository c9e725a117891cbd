"""PhysVista: physical understanding in video, in 13 tasks."""
