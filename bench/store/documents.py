"""Values that are stored as JSON, and whole files with a format version."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from bench.errors import InputError, describe
from bench.files import read_json, write_text


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Document(Stored):
    """A whole file, with its format version."""

    format: int = 1

    @classmethod
    def migrated(cls, content: dict[str, Any]) -> dict[str, Any]:
        """A file of an earlier format, in the present one."""
        return content

    @classmethod
    def read(cls, path: Path) -> Self:
        content = read_json(path)
        if isinstance(content, dict):
            content, present = cls.migrated(content), cls.model_fields["format"].default
            if content.get("format", present) != present:
                raise InputError(f"{path}: has format {content['format']}, which is not {present}. Upgrade uav-bench.")
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            raise InputError(f"{path}: {describe(error)} Restore the file, or remove it to have it redone.") from None

    def write(self, path: Path) -> None:
        write_text(path, self.model_dump_json(indent=1) + "\n")
