"""A GPU that computes on the CPU. It refuses what CUDA refuses, and counts each wait for it.

torch's fake tensors hold no values, so they stop at the first decision. With these, a whole registration runs.
"""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

CUDA = torch.device("cuda", 0)
_TO_PYTHON = {"item", "tolist", "__bool__", "__float__", "__int__", "__index__", "nonzero", "masked_select", "unique"}
_HOST_ONLY = {"numpy", "__array__", "data_ptr"}


class StrayTensor(Exception):
    """Not a RuntimeError, which the engine would answer by moving to the CPU."""


class OnGpu(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def detach(self):  # how a Parameter keeps its class
        return super().detach().as_subclass(OnGpu)


class PretendGpu(TorchFunctionMode):
    """`fails` is asked before each operation on the GPU, and may raise."""

    def __init__(self, fails=lambda name: None):
        super().__init__()
        self.waits, self._fails = 0, fails

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), function.__name__
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        on_gpu = any(isinstance(tensor, OnGpu) for tensor in tensors)
        if name == "__get__" and on_gpu and function.__self__ is torch.Tensor.device:
            return CUDA
        if name in ("to", "cpu"):
            return self._move(args[0], args[1:] or ("cpu",), kwargs)
        if torch.device(kwargs.get("device") or "cpu").type == "cuda" and name != "_parse_to":
            kwargs["device"], on_gpu = "cpu", True
        if not on_gpu or name in ("__set__", "_has_compatible_shallow_copy_type"):
            return function(*args, **kwargs)
        self._fails(name)
        self._check(name, args, tensors)
        result = function(*args, **kwargs)
        return (
            tree_map(_on_gpu, result) if type(result) in (list, tuple) or torch.is_tensor(result) else _fields(result)
        )

    def _check(self, name, args, tensors):
        strays = [tensor for tensor in tensors if not isinstance(tensor, OnGpu) and tensor.ndim]
        if name in ("__getitem__", "__setitem__") and isinstance(args[0], OnGpu):
            index = args[1] if isinstance(args[1], tuple) else (args[1],)
            self.waits += any(isinstance(it, list) or getattr(it, "dtype", None) == torch.bool for it in index)
            self.waits += bool(strays)  # they are sent over first
        elif strays or name in _HOST_ONLY:
            raise StrayTensor(f"{name} mixes the GPU with the CPU")
        self.waits += name in _TO_PYTHON or name in ("tensor", "new_tensor", "as_tensor")

    def _move(self, tensor, args, kwargs):
        device, dtype, without_waiting, layout = torch._C._nn._parse_to(*args, **kwargs)
        to_gpu = isinstance(tensor, OnGpu) if device is None else device.type == "cuda"
        crosses = to_gpu != isinstance(tensor, OnGpu)
        self.waits += crosses and not (to_gpu and without_waiting)
        moved = tensor.to(dtype or tensor.dtype, copy=crosses, memory_format=layout or torch.preserve_format)
        return moved.as_subclass(OnGpu if to_gpu else torch.Tensor)


def _on_gpu(value):
    return value.as_subclass(OnGpu) if type(value) is torch.Tensor else value


def _fields(result):
    """Of what `max` and its like return."""
    return type(result)(tuple(map(_on_gpu, result))) if hasattr(result, "n_fields") else result


@contextmanager
def pretend_gpu(monkeypatch, fails=lambda name: None):
    answers = {"is_available": True, "get_device_name": "Pretend", "memory_reserved": 0}
    for name, answer in {**answers, "set_sync_debug_mode": None, "max_memory_allocated": 0}.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (8e9, 8e9))  # before 2.5 it refuses a plain "cuda"
    monkeypatch.setattr(torch.__future__, "_overwrite_module_params_on_conversion", True)
    with PretendGpu(fails) as gpu:
        yield gpu
