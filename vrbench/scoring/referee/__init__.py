"""The referee: whether a video solves its level by the rules, and if not, why."""
