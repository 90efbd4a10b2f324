import json

import pytest
from made_up import Rebuilt, document


@pytest.fixture
def model(spectoll, tmp_path):
    """Rebuilds a made-up result, with a made-up census if one is given."""

    def rebuild(*args, counts=None, **machine):
        path, census = tmp_path / "result.json", tmp_path / "census.json"
        path.write_text(json.dumps(document(*args, **machine)))
        census.write_text(json.dumps(counts))
        return Rebuilt(spectoll, path, *(["--counts", census] if counts else []))

    return rebuild


@pytest.fixture
def paste(spectoll, tmp_path):
    """Gives `status --json` for a paste, in text or bytes."""

    def read(content):
        path = tmp_path / "paste.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return spectoll.json("status", "--from", path)

    return read
