"""A value that kills whichever process unpickles it."""

import os


class EndsItsProcess:
    def __reduce__(self):
        return os._exit, (1,)
