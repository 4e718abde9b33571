"""A phase's key, which decides what is done, what is stale, and what another run may adopt."""

import hashlib
import inspect
import json
from collections.abc import Sequence

from ssl_net import settings
from ssl_net.models.base import Reconstructor
from ssl_net.models.custom_encoder import find_encoder
from ssl_net.runs.phase_folder import PhaseRecord


def phase_key(
    phase: settings.Phase,
    model: Reconstructor,
    seed: int,
    origin: str,
    earlier: Sequence[PhaseRecord],
) -> str:
    """Hashes all that shapes the phase's result, given the earlier phases.

    `origin` is the data's fingerprint, and then the digest of any weights that the run began with.
    Its parents are the phases that last trained the networks that it uses. Their weights count as
    well as their keys, since training twice need not give the same weights.
    """
    used = (*phase.learns, *phase.frozen)
    parents = {
        network: (record.key, record.best_weights)
        for record in earlier
        for network in record.phase.learns
        if network in used
    }
    networks = {network: _describe(model, network) for network in used}
    content = [settings.to_record(phase), seed, origin, networks, parents]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def _describe(model: Reconstructor, name: str) -> list:
    """The shapes of a network's variables, and whatever else changes what it computes."""
    network = model.get_layer(name)
    description: list = [[list(variable.shape) for variable in network.variables]]
    if model.sizes.model != settings.PAPER_MODEL:
        return [*description, settings.to_record(model.sizes)]
    if hasattr(network, "encoded_points"):
        description.append(network.encoded_points)
    if name == "image_encoder" and model.sizes.image_encoder:
        return [*description, inspect.getsource(find_encoder(model.sizes.image_encoder))]
    return description
