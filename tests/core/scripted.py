"""Backends written in Python, behind the scripted.so plug-in. They leave arithmetic to `ref`."""

import ctypes
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int32, c_uint8, c_void_p
from ctypes import c_uint32 as u32
from ctypes import c_uint64 as u64

from cipherbed.abi import CCapability, CError, CInfo, CKeyMaterial, COptionHelp, CReport, struct
from support.library import BUILD, Backend, Status, plugin_path

CTask = struct(
    "CTask",
    key=c_void_p,
    in_=c_void_p,
    out=c_void_p,
    len=u64,
    iv=c_void_p,
    iv_len=u64,
    aad=c_void_p,
    aad_len=u64,
    tag=c_uint8 * 16,
    tag_len=u32,
    status=c_int32,
    reserved=u64 * 5,
)
CWork = struct(
    "CWork", size=u32, op=u32, tasks=POINTER(CTask), count=u64, report=POINTER(CReport), ticket=u64
)
COption = struct("COption", name=c_char_p, value=c_char_p)

_Error, _Handle = POINTER(CError), POINTER(c_void_p)
_FUNCTIONS = {
    "open": CFUNCTYPE(c_int32, POINTER(COption), u64, POINTER(CInfo), _Handle, _Error),
    "close": CFUNCTYPE(None, c_void_p),
    "prepare_key": CFUNCTYPE(c_int32, c_void_p, u32, POINTER(CKeyMaterial), _Handle, _Error),
    "free_key": CFUNCTYPE(None, c_void_p, u32, c_void_p),
    "run": CFUNCTYPE(c_int32, c_void_p, POINTER(CWork), _Error),
    "submit": CFUNCTYPE(c_int32, c_void_p, POINTER(CWork), _Error),
    "poll": CFUNCTYPE(c_int32, c_void_p, POINTER(CWork), c_int, _Error),
}
CTable = struct(
    "CTable",
    abi_version=u32,
    size=u32,
    name=c_char_p,
    summary=c_char_p,
    options=POINTER(COptionHelp),
    option_count=u64,
    **_FUNCTIONS,
)
_OPTIONS = (COptionHelp * 2)((b"colour", b"NAME", b"any text"), (b"size", b"N", b"any text"))


def _table_in(path):
    return CTable.in_dll(ctypes.CDLL(str(path)), "cb_backend_entry")


class Scripted:
    """Behaves as `ref` does, and records what it is given. Subclasses override what they spoil."""

    def __init__(self, flags=0, max_len=0):
        self._ref = _table_in(BUILD / "lib" / "cipherbed" / "ref.so")
        self._flags, self._max_len = flags, max_len
        self._capabilities = self._table = None
        self.options, self.materials, self.inputs, self.tasks = [], [], [], []
        self.live_keys = self.live_instances = 0

    def start(self, spec_suffix="", **table_changes):
        """Opens a Backend on this object, which it keeps alive. None clears a table member."""
        self._table = CTable(1, ctypes.sizeof(CTable), b"scripted", b"a test", _OPTIONS, 2)
        for name, prototype in _FUNCTIONS.items():
            function = table_changes.pop(name, getattr(self, name, None))
            setattr(self._table, name, prototype(function) if function else prototype())
        for name, value in table_changes.items():
            setattr(self._table, name, value)

        exported = ctypes.addressof(_table_in(plugin_path("scripted")))
        ctypes.memset(exported, 0xFF, 512)  # what lies past the table's size is never to be used
        size = max(8, min(self._table.size, ctypes.sizeof(CTable)))
        ctypes.memmove(exported, ctypes.byref(self._table), size)
        backend = Backend(plugin_path("scripted") + spec_suffix)
        backend.script = self
        return backend

    def open(self, options, count, info, instance, error):
        self.options = [(option.name.decode(), option.value.decode()) for option in options[:count]]
        status = self._ref.open(options, 0, info, instance, error)
        capabilities = info[0].capabilities[: info[0].capability_count]
        self._capabilities = (CCapability * len(capabilities))(*capabilities)
        for capability in self._capabilities:
            capability.flags, capability.max_len = self._flags, self._max_len
        info[0].capabilities = self._capabilities
        self.live_instances += 1
        return status

    def close(self, instance):
        self.live_instances -= 1
        self._ref.close(instance)

    def prepare_key(self, instance, op, material, key, error):
        parts = {name: getattr(material[0], name) for name, _ in CKeyMaterial._fields_[2:]}
        self.materials.append(
            {
                name: ctypes.string_at(part.data, part.len)
                for name, part in parts.items()
                if part.len
            }
        )
        self.live_keys += 1
        return self._ref.prepare_key(instance, op, material, key, error)

    def free_key(self, instance, op, key):
        self.live_keys -= 1
        self._ref.free_key(instance, op, key)

    def run(self, instance, work, error):
        for task in tasks_of(work):
            self.tasks.append(CTask.from_buffer_copy(task))
            self.inputs.append(ctypes.string_at(task.in_, task.len))
        return self._ref.run(instance, work, error)


def tasks_of(work):
    return [work[0].tasks[index] for index in range(work[0].count)]


def fail(error, status=Status.DEVICE_ERROR, message="the device caught fire", fix=""):
    error[0].message, error[0].fix = message.encode(), fix.encode()
    return status
