"""What a hardware decoder holds on the GPU. Torch's allocator doesn't see it."""

# About 66 MB in all at 512×512. Its surfaces and output buffers are taken to grow with the frame, and the rest not to.
DECODER_BASE_BYTES, DECODER_FRAMES = 54_000_000, 32


def gpu_decoder_bytes(frame_bytes: int) -> int:
    return DECODER_BASE_BYTES + DECODER_FRAMES * frame_bytes
