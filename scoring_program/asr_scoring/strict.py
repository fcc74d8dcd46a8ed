"""The base of every group of settings."""

from pydantic import BaseModel, ConfigDict


class Strict(BaseModel):
    """A misspelled setting is an error, and none can be changed once it has been checked."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
