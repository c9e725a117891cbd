# Your function(image, prompt, seed, **arguments), as module:function or file.py:function. It returns frames or a path.
kind: callable
name: null
function: null
pad_to: null
makes: null  # video or image. Unset, it is an image with answer=line.
fps: 24
arguments: {}
