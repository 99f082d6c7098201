"""Where SDKs keep the kind of an error. What it means is for the core to say."""

from collections.abc import Mapping

_PATHS = (
    "status_code",
    "response.status_code",
    "response.ResponseMetadata.HTTPStatusCode",
    "status",
    "code",
    "response.Error.Code",
    "body.error.code",
    "body.error.type",
    "type",
)


def _at(value: object, path: str) -> object:
    try:
        for name in path.split("."):
            value = value[name] if isinstance(value, Mapping) else getattr(value, name)
    except Exception:  # noqa: BLE001 - a property may raise anything, and the rollback must still go out
        return None
    return value


def signs_of(error: Exception) -> str:
    """An exception's statuses, codes and types, with spaces between them."""
    found = (_at(error, path) for path in _PATHS)
    return " ".join(f"{sign}" for sign in found if isinstance(sign, int | str))
