"""The published tracker's settings, and OpenCV's fixed-point scales."""

LEVELS = 3
WINDOW_PX = 15
HALF_WINDOW_PX = 7
TEMPLATE_SHAPE = (LEVELS, 3, WINDOW_PX, WINDOW_PX)

MAX_STEPS = 10
MIN_STEP_SQUARED = 0.03**2
# Two steps that cancel to within this are a swing around the answer, which lies halfway.
SWING_PX = 0.01
# A window is trackable if the smaller eigenvalue of its gradient matrix, per pixel, is at least 1e-4.
MIN_EIGENVALUE = 1e-4
MIN_DETERMINANT = 2.0**-23

WEIGHT_BITS = 14
# Interpolated grey values keep five bits of fraction, the same gain as Scharr's filter has.
GREY_SHIFT = WEIGHT_BITS - 5
SUM_SCALE = 2.0**-20
