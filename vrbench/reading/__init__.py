"""Other people's levels, from text maps and from pictures."""
