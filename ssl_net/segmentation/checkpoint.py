"""Gets SAM 2.1 tiny's published weights, from Hugging Face or from the user's folder."""

import functools
import hashlib
import os
import time
from pathlib import Path

from ssl_net.errors import UserError

REPOSITORY, _FILE = "facebook/sam2.1-hiera-tiny", "model.safetensors"
_REVISION = "de431c4043854a71d8101e17995dfe596bf101a5"
_SHA256 = "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7"


class ModelUnavailable(UserError):
    """Reports that the segmentation model cannot be had, so a caller may try to do without."""


def checkpoint_path() -> Path:
    """Returns the checked file of weights, which is downloaded unless SSL_NET_SAM names it."""
    if named := os.environ.get("SSL_NET_SAM"):
        path = Path(named).expanduser()
        path = path if path.is_file() else path / _FILE
    elif isinstance(download := _download(int(time.monotonic() // 60)), Path):
        path = download
    else:
        raise ModelUnavailable(
            f"cannot download the segmentation model {REPOSITORY} from Hugging Face ({download}); "
            f"try once with a network, or set SSL_NET_SAM to a folder with its {_FILE}"
        )
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ModelUnavailable(
            f"cannot read {path} ({error.strerror}); "
            f"SSL_NET_SAM must name a folder with the {_FILE} of {REPOSITORY}"
        ) from error
    if digest != _SHA256:
        raise ModelUnavailable(
            f"{os.path.realpath(path)} is damaged, or is not the {_FILE} of {REPOSITORY}; "
            "delete it and download it again"
        )
    return path


@functools.lru_cache(1)
def _download(_minute: int) -> Path | str:
    """Returns the file or the fault, once a minute, so that a folder does not wait for each try."""
    import huggingface_hub as hub

    if isinstance(kept := hub.try_to_load_from_cache(REPOSITORY, _FILE, revision=_REVISION), str):
        return Path(kept)
    try:
        # This fails at once with no network, whereas a download keeps trying for half a minute.
        hub.get_hf_file_metadata(hub.hf_hub_url(REPOSITORY, _FILE, revision=_REVISION))
        return Path(hub.hf_hub_download(REPOSITORY, _FILE, revision=_REVISION))
    except Exception as error:  # The HTTP client's errors share no base class with OSError.
        return type(error).__name__
