"""Passes arrays between cupric, PyTorch and CuPy through DLPack. Its argument is bridge.cpp, built."""

import ctypes
import sys
from typing import Any

import cupy
import torch

bridge = ctypes.CDLL(sys.argv[1])
bridge.current_stream.restype = bridge.bytes_used.restype = ctypes.c_int64
bridge.address.restype = bridge.give.restype = ctypes.c_void_p
bridge.total.restype = ctypes.c_double
bridge.take.restype = ctypes.c_char_p
python = ctypes.pythonapi
python.PyCapsule_New.restype = ctypes.py_object
python.PyCapsule_GetPointer.restype = ctypes.c_void_p

NAMES = {False: b"dltensor", True: b"dltensor_versioned"}
USED_NAMES = {False: b"used_dltensor", True: b"used_dltensor_versioned"}
ROWS, COLUMNS, STEPS = 4096, 8192, 200


class HeldArray:
    """The bridge's array, as a producer."""

    def __init__(self, versioned: bool) -> None:
        self.versioned = versioned

    def __dlpack_device__(self) -> tuple[int, int]:
        return 2, 0

    def __dlpack__(self, stream: int | None = None, **_: object) -> object:
        tensor = bridge.give(ctypes.c_int64(1 if stream is None else stream), self.versioned)
        return python.PyCapsule_New(ctypes.c_void_p(tensor), NAMES[self.versioned], None)


def take(producer: Any, versioned: bool) -> str:
    """Gives the bridge's refusal, or nothing."""
    capsule = producer.__dlpack__(stream=bridge.current_stream(), max_version=(1, 0) if versioned else None)
    tensor = python.PyCapsule_GetPointer(ctypes.py_object(capsule), NAMES[versioned])
    refusal: bytes = bridge.take(ctypes.c_void_p(tensor), versioned) or b""
    if not refusal:
        python.PyCapsule_SetName(ctypes.py_object(capsule), USED_NAMES[versioned])
    return refusal.decode()


def expect(holds: object, claim: str) -> None:
    print("ok" if holds else "WRONG", claim, sep=": ", flush=True)
    if not holds:
        sys.exit(1)


def address_of(array: Any) -> int:
    return int(array.data_ptr() if isinstance(array, torch.Tensor) else array.data.ptr)


def round_trip(peer: Any, versioned: bool) -> None:
    """The peer is on a non-blocking stream of its own, and nothing here waits on the host for the other."""
    bridge.count_up(ROWS, COLUMNS, STEPS)
    bridge.transpose()
    theirs = peer.from_dlpack(HeldArray(versioned))
    lowest = float(theirs.min())
    shared = address_of(theirs) == bridge.address() and tuple(theirs.shape) == (COLUMNS, ROWS)
    bridge.drop()
    for _ in range(STEPS):
        theirs += 1
    returned = take(theirs, versioned) == "" and bridge.address() == address_of(theirs)
    right = lowest == STEPS and bridge.total() == 2 * STEPS * ROWS * COLUMNS
    del theirs
    bridge.drop()
    form = "versioned" if versioned else "unversioned"
    expect(shared and returned, f"to {peer.__name__} and back with no copy, {form}")
    expect(right and bridge.bytes_used() == 0, "  in order, and freed afterwards")


for is_versioned in (False, True):
    with torch.cuda.stream(torch.cuda.Stream()):
        round_trip(torch, is_versioned)
    with cupy.cuda.Stream(non_blocking=True):
        round_trip(cupy, is_versioned)

every_other = torch.zeros(10, device="cuda")
take(every_other[1::2], versioned=True)
bridge.add(ctypes.c_float(3))
bridge.drop()
expect(every_other.tolist() == [0, 3] * 5, "cupric writes into a strided view of PyTorch's")
for element, name in [
    (torch.bool, "holds bool"),
    (torch.bfloat16, "holds bfloat16"),
    (torch.complex64, "holds complex64"),
    (torch.float8_e4m3fn, "no element type for DLPack's float8_e4m3fn"),
]:
    expect(name in take(torch.empty(2, dtype=element, device="cuda"), versioned=True), name)
