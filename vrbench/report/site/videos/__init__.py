"""The data of the video pages, and the videos that a site plays."""
