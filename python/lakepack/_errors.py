"""One exception for each exit code."""

from lakepack._results import Result


class LakepackError(Exception):
    """A command did not succeed. `result` holds what it had found or committed by then."""

    exit_code: int

    def __init__(self, message: str, code: str = "", result: Result | None = None) -> None:
        super().__init__(message)
        self.code = code  # such as "not_found"
        self.result = result


class FailedError(LakepackError):
    """It failed; the table has the rows it had."""

    exit_code = 1


class UsageError(LakepackError):
    """The request itself is wrong."""

    exit_code = 2


class RefusedError(LakepackError):
    """It was refused as unsafe or unsupported; nothing changed."""

    exit_code = 3


class ConflictError(LakepackError):
    """It lost to a concurrent writer, and is safe to run again."""

    exit_code = 4


class OutcomeUnknownError(LakepackError):
    """A commit may or may not have landed; nothing was deleted."""

    exit_code = 5


class LakepackWarning(UserWarning):
    """Each of a result's `warnings` is issued as one."""


BY_EXIT_CODE = {error.exit_code: error for error in LakepackError.__subclasses__()}
