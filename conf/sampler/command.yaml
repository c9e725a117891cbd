# Your program, run once for each video. Its words may hold {image}, {prompt}, {prompt_file}, {output} and {seed}.
kind: command
name: null
command: null
timeout_s: 3600
pad_to: null
makes: null  # video or image. Unset, it is an image with answer=line.
