"""Computes a phase's key, a hash of the settings, data and earlier weights it was trained from."""

import hashlib
import json
from collections.abc import Sequence

from ssl_net.models.base import Reconstructor
from ssl_net.runs.migration import OLD_PHASE
from ssl_net.runs.phase_folder import PhaseRecord
from ssl_net.settings import Phase


def phase_key(
    phase: Phase,
    model: Reconstructor,
    seed: int,
    origin: str,
    earlier: Sequence[PhaseRecord],
    encoder_source: str | None = None,
) -> str:
    """Hashes all that shapes the phase's result but its code, which `code_changes.py` watches.

    Args:
        phase: Its settings count.
        model: The shapes and the settings of the networks that the phase uses count.
        seed: The run's.
        origin: The data's fingerprint, and then the digest of any weights that the run began with.
        earlier: The finished phases. Those that last trained a network that this one uses count,
            with their weights, since training twice need not give the same weights.
        encoder_source: Formats 1 and 2 also hashed the source of a user's image encoder.
    """
    parents = {
        network: (record.key, record.best_weights)
        for record in earlier
        for network in record.phase.learns
        if network in phase.networks
    }
    networks = {
        name: [[list(variable.shape) for variable in variables], *model.settings_of(name)]
        for name, variables in model.variables_of(phase.networks).items()
    }
    if encoder_source and "image_encoder" in networks:
        networks["image_encoder"].append(encoder_source)
    # Leaving these out keeps the keys of every format alike.
    settings = {name: value for name, value in vars(phase).items() if value != OLD_PHASE.get(name)}
    content = [settings, seed, origin, networks, parents]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
