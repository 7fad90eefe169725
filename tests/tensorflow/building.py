"""Small graphs, written as plain dicts."""

from ckpt_inspector.formats.tensorflow.schema import PROTO


def graph_def(**fields):
    return PROTO["GraphDef"](**with_attribute_messages(fields))


def with_attribute_messages(value):
    """Protobuf 4 takes no dict as the value of a map."""
    if isinstance(value, list | tuple):
        return list(map(with_attribute_messages, value))
    if not isinstance(value, dict):
        return value
    fields = {key: with_attribute_messages(each) for key, each in value.items()}
    if "attr" in fields:
        fields["attr"] = {name: PROTO["AttrValue"](**each) for name, each in fields["attr"].items()}
    return fields
