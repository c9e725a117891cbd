"""Curves for TensorBoard and W&B. Each logger needs its extra, and is imported only when asked for."""
