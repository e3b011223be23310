"""Networks as safetensors files, with the tensor names of a PyTorch `nn.Sequential`."""

import json

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from shiftlearn.core.atomic import PathLike, write_bytes
from shiftlearn.core.errors import InputError
from shiftlearn.functions.network import Network
from shiftlearn.io.files import checked_document, read_bytes

VERSION = 1


def save_network(network: Network, path: PathLike) -> None:
    tensors = {}
    for layer, (weights, biases) in enumerate(zip(network.weights, network.biases, strict=True)):
        tensors[f"{2 * layer}.weight"] = np.ascontiguousarray(weights)
        tensors[f"{2 * layer}.bias"] = np.ascontiguousarray(biases)
    # One key, because safetensors writes several in a random order.
    about = {"format": "shiftlearn-network", "version": VERSION, "inputs": network.names}
    write_bytes(path, safetensors.numpy.save(tensors, {"shiftlearn": json.dumps(about)}))


def load_network(path: PathLike) -> Network:
    content = read_bytes(path)
    try:
        tensors = safetensors.numpy.load(content)
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        about = json.loads((header.get("__metadata__") or {}).get("shiftlearn", "null"))
    except (SafetensorError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is not a valid safetensors file ({error})") from None
    about = checked_document(about, path, "network", VERSION)
    layers = range(0, len(tensors), 2)
    try:
        weights = [tensors[f"{layer}.weight"] for layer in layers]
        network = Network(weights, [tensors[f"{layer}.bias"] for layer in layers])
        names = about.get("inputs")
        return network.named(names if isinstance(names, list) else [])
    except KeyError as error:
        raise InputError(f"{path} is not a valid network: it has no tensor {error}") from None
    except InputError as error:
        raise InputError(f"{path} is not a valid network: {error}") from None
