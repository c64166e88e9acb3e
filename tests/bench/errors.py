"""The two ways in which a case can give no figure."""


class Invalid(Exception):
    """The case did not measure what it claims to. This fails the run; a missed target does not."""


class Unavailable(Exception):
    """This machine lacks what the case needs."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Invalid(complaint)
