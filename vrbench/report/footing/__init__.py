"""Video models, line-drawing models and language models in one table, on the levels that they share."""
