"""The type tf2_msgs/TFMessage, which every ROS 2 installation has and the wheels lack.

For the wheels it is declared to the middleware here, as rosidl's generated code would declare it:
its name, its hash and its one field, a sequence of the wheels' own TransformStamped. Other programs
see the ordinary type. It has no message objects, so it is published and taken as bytes.

The structures are those of Jazzy's message_type_support_struct.h, message_type_support.h and
message_introspection.h.
"""

import contextlib
import ctypes
import functools
from ctypes import CFUNCTYPE, PYFUNCTYPE, c_char_p, c_size_t, c_uint8, c_uint32, c_void_p, py_object
from importlib import metadata
from typing import Any

from geometry_msgs.msg import TransformStamped
from rclpy.type_support import check_for_type_support

NAME = "tf2_msgs/msg/TFMessage"
HASH = "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087"  # RIHS01

_FAST_DDS, _INTROSPECTION = b"rosidl_typesupport_fastrtps_c", b"rosidl_typesupport_introspection_c"
_NESTED = 18  # the type of a member that is a message
_Find, _Get = CFUNCTYPE(c_void_p, c_void_p, c_char_p), CFUNCTYPE(c_void_p, c_void_p)


class _Support(ctypes.Structure):  # rosidl_message_type_support_t
    _fields_ = (
        ("identifier", c_void_p),
        ("data", c_void_p),
        ("find", _Find),
        ("hash", _Get),
        ("description", _Get),
        ("sources", _Get),
    )


class _Callbacks(ctypes.Structure):  # message_type_support_callbacks_t
    _fields_ = (("namespace", c_char_p), ("name", c_char_p), ("functions", c_void_p * 5))


class _Member(ctypes.Structure):  # rosidl_typesupport_introspection_c__MessageMember
    _fields_ = (
        ("name", c_char_p),
        ("type", c_uint8),
        ("string_bound", c_size_t),
        ("nested", c_void_p),
        ("is_key", c_uint8),
        ("is_array", c_uint8),
        ("rest", c_void_p * 9),
    )


class _Members(ctypes.Structure):  # rosidl_typesupport_introspection_c__MessageMembers
    _fields_ = (
        ("namespace", c_char_p),
        ("name", c_char_p),
        ("count", c_uint32),
        ("size", c_size_t),
        ("has_key", c_uint8),
        ("members", ctypes.POINTER(_Member)),
        ("functions", c_void_p * 2),
    )


@functools.cache
def message_type() -> Any:
    """None on the wheels of any release but Jazzy."""
    with contextlib.suppress(ImportError):
        from tf2_msgs.msg import TFMessage

        return TFMessage
    with contextlib.suppress(metadata.PackageNotFoundError):
        if metadata.version("ros-rclpy").startswith("7.1."):
            return _declared()
    return None


def _declared() -> Any:
    element = _Support.from_address(_pointer(TransformStamped, "_TYPE_SUPPORT"))
    fast_dds, introspection = (
        _Support.from_address(element.find(ctypes.addressof(element), name))
        for name in (_FAST_DDS, _INTROSPECTION)
    )
    # Of these functions, bytes need only the one that says that the size has no bound.
    functions = _Callbacks.from_address(fast_dds.data).functions
    callbacks = _Callbacks(b"tf2_msgs::msg", b"TFMessage", functions)
    member = _Member(b"transforms", _NESTED, 0, ctypes.addressof(introspection), is_array=True)
    members = _Members(b"tf2_msgs__msg", b"TFMessage", 1, 24, False, ctypes.pointer(member))
    digest = ctypes.create_string_buffer(b"\1" + bytes.fromhex(HASH))
    no_sources, description = (c_size_t * 3)(), _description(element)
    getters = (
        _Get(lambda _: ctypes.addressof(digest)),
        _Get(lambda _: description),
        _Get(lambda _: ctypes.addressof(no_sources)),
    )
    find = _Find(lambda _, name: ctypes.addressof(supports[name]) if name in supports else None)
    supports: dict[bytes, _Support] = {
        _FAST_DDS: _Support(fast_dds.identifier, ctypes.addressof(callbacks), find, *getters),
        _INTROSPECTION: _Support(
            introspection.identifier, ctypes.addressof(members), find, *getters
        ),
    }
    enclose = PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(
        ("PyCapsule_New", ctypes.pythonapi)
    )
    attributes = {
        "_TYPE_SUPPORT": enclose(ctypes.addressof(supports[_FAST_DDS]), None, None),
        "_kept": (supports, callbacks, members),  # The middleware has their addresses.
    }
    # rclpy looks for these on the metaclass, and for no more than that the rest are there.
    metaclass = type("Metaclass_TFMessage", (type(TransformStamped),), attributes)
    return metaclass("TFMessage", (), {"__module__": "tf2_msgs.msg"})


def _description(element: _Support) -> int:
    """The address of what `get_type_description` serves. Its structure is also a message's."""
    from type_description_interfaces.msg import Field, FieldType, IndividualTypeDescription
    from type_description_interfaces.msg import TypeDescription as Whole

    to_python = PYFUNCTYPE(py_object, c_void_p)(_pointer(Whole, "_CONVERT_TO_PY"))
    to_c = PYFUNCTYPE(ctypes.c_bool, py_object, c_void_p)(_pointer(Whole, "_CONVERT_FROM_PY"))
    copy = _Get(("rcl_convert_type_description_runtime_to_msg", ctypes.CDLL("librcl.so")))
    inner = to_python(copy(element.description(ctypes.addressof(element))))
    kind = FieldType(
        type_id=FieldType.FIELD_TYPE_NESTED_TYPE_UNBOUNDED_SEQUENCE,
        nested_type_name=inner.type_description.type_name,
    )
    own = IndividualTypeDescription(type_name=NAME, fields=[Field(name="transforms", type=kind)])
    others = [inner.type_description, *inner.referenced_type_descriptions]
    others.sort(key=lambda each: each.type_name)
    address: int = PYFUNCTYPE(c_void_p)(_pointer(Whole, "_CREATE_ROS_MESSAGE"))()
    to_c(Whole(type_description=own, referenced_type_descriptions=others), address)
    return address


def _pointer(kind: Any, capsule: str) -> int:
    check_for_type_support(kind)
    get = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
    return int(get(getattr(type(kind), capsule), None))
