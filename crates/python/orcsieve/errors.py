"""What orcsieve raises. Branch on the class: the text of a message may change."""


class Error(Exception):
    """The base of orcsieve's errors. Its attributes say where one arose, as far as that is known."""

    file: str | None = None
    stripe: int | None = None
    column: str | None = None


class InvalidArgumentError(Error, ValueError):
    """A filter, a name or a setting makes no sense."""


class CorruptError(Error):
    """Stored bytes break their format."""


class UnsupportedError(Error):
    """The input is well formed, but uses something that orcsieve does not support."""


class LimitExceededError(Error):
    """The input is past a stated limit."""


class StorageError(Error, OSError):
    """A disk, an object store or the producer of an Arrow stream failed."""


class NotFoundError(StorageError, FileNotFoundError):
    """A path or a URL names nothing."""


class InternalError(Error):
    """A fault in orcsieve."""


class IndexWarning(UserWarning):
    """A part of an index could not be read or built. Scans read more for that, and miss no row."""
