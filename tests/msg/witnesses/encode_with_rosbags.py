"""Encodes values as CDR with rosbags, for cdr_witness_test.cpp, which describes the lines that go in and come out."""

import json
import sys
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import TIDMAP

# ROS turns a .msg file's `char` into `uint8` before it hashes the type, and rosbags does not.
TIDMAP["char"] = TIDMAP["uint8"]


def message(store: Any, name: str, value: dict[str, Any]) -> Any:
    # rosbags adds an underscore to Python's keywords, and has the placeholder of an empty type as a field.
    value = {"structure_needs_at_least_one_member": 0, **value}
    fields = store.fielddefs[name][1]
    return store.types[name](*(member(store, kind, value[field.rstrip("_")]) for field, kind in fields))


def member(store: Any, kind: Any, value: Any) -> Any:
    node, detail = kind
    if node == Nodetype.NAME:
        return message(store, detail, value)
    if node == Nodetype.BASE:
        if detail[0] == "byte":  # rosbags takes it as signed.
            return (value + 128) % 256 - 128
        return int(value) if detail[0].endswith("int64") else value
    element = detail[0]
    items = [member(store, element, item) for item in value]
    if element[0] == Nodetype.NAME or element[1][0] == "string":
        return items
    return np.array(items, dtype={"byte": "int8", "char": "uint8"}.get(element[1][0], element[1][0]))


def answer(case: dict[str, Any], release: Any) -> dict[str, Any] | None:
    name, store = case["type"], release
    if "definition" in case:
        store = get_typestore(Stores.EMPTY)
        store.register(get_types_from_msg(case["definition"], name))
    if name not in store.types:
        return None
    messages = [message(store, name, value) for value in case["values"]]
    return {
        "hash": store.hash_rihs01(name),
        "encoded": [[store.serialize_cdr(m, name, little_endian=e).hex() for e in (True, False)] for m in messages],
    }


def main() -> None:
    release = get_typestore(Stores("ros2_" + sys.argv[2]))
    with open(sys.argv[1], encoding="utf-8") as cases:
        for line in cases:
            print(json.dumps(answer(json.loads(line), release)))


if __name__ == "__main__":
    main()
