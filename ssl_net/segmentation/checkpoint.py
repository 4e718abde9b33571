"""Gets the published weights of SAM and DINOv2, from Hugging Face or from the user's folders."""

import functools
import hashlib
import os
import time
from pathlib import Path
from typing import NamedTuple

from ssl_net.errors import UserError

_FILE = "model.safetensors"


class Release(NamedTuple):
    """Names a model's weights, and the environment variable that may point to a copy of them."""

    repository: str
    revision: str
    sha256: str
    variable: str


SAM = Release(
    "facebook/sam2.1-hiera-tiny",
    "de431c4043854a71d8101e17995dfe596bf101a5",
    "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
    "SSL_NET_SAM",
)
DINO = Release(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    "SSL_NET_DINO",
)


class ModelUnavailable(UserError):
    """Reports that a segmentation model cannot be had, so a caller may try to do without."""


def checkpoint_path(model: Release) -> Path:
    """Returns the checked file of weights, which is downloaded unless its variable names it."""
    if named := os.environ.get(model.variable):
        path = Path(named).expanduser()
        path = path if path.is_file() else path / _FILE
    elif isinstance(download := _download(model, int(time.monotonic() // 60)), Path):
        path = download
    else:
        raise ModelUnavailable(
            f"cannot download the model {model.repository} from Hugging Face ({download}); "
            f"try once with a network, or set {model.variable} to a folder with its {_FILE}"
        )
    wanted = f"the {_FILE} of {model.repository}"
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ModelUnavailable(
            f"cannot read {path} ({error.strerror}); "
            f"{model.variable} must name a folder with {wanted}"
        ) from error
    if digest != model.sha256:
        raise ModelUnavailable(
            f"{os.path.realpath(path)} is damaged, or is not {wanted}; "
            "delete it and download it again"
        )
    return path


@functools.lru_cache(2)
def _download(model: Release, _minute: int) -> Path | str:
    """Returns the file or the fault, once a minute, so that a folder does not wait for each try."""
    import huggingface_hub as hub

    name, revision = model.repository, model.revision
    if isinstance(kept := hub.try_to_load_from_cache(name, _FILE, revision=revision), str):
        return Path(kept)
    try:
        # This fails at once with no network, whereas a download keeps trying for half a minute.
        hub.get_hf_file_metadata(hub.hf_hub_url(name, _FILE, revision=revision))
        return Path(hub.hf_hub_download(name, _FILE, revision=revision))
    except Exception as error:  # The HTTP client's errors share no base class with OSError.
        return type(error).__name__
