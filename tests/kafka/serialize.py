"""Confluent's own serializers, for tests/e2e/rig/serializers.py. They need a newer client than
Debian's, so they run in an environment of their own, and take pickled requests on stdin."""

import pickle
import sys
import tempfile
from functools import cache
from pathlib import Path

import grpc_tools.protoc
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

URL, USERNAME, PASSWORD = sys.argv[1:]
REGISTRY = SchemaRegistryClient({"url": URL, "basic.auth.user.info": f"{USERNAME}:{PASSWORD}"})


@cache
def avro(schema):
    return AvroSerializer(REGISTRY, schema)


def message_class(text, name):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "topic.proto").write_text(text)
        known = Path(grpc_tools.__file__).with_name("_proto")
        options = [f"-I{folder}", f"-I{known}", f"-o{folder}/set", "--include_imports"]
        assert grpc_tools.protoc.main(["protoc", *options, "topic.proto"]) == 0
        files = descriptor_pb2.FileDescriptorSet.FromString(Path(folder, "set").read_bytes())
    pool = descriptor_pool.DescriptorPool()
    for file in files.file:
        pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


@cache
def protobuf(text, name):
    message = message_class(text, name)
    serializer = ProtobufSerializer(message, REGISTRY)
    return lambda record, context: serializer(message(**record), context)


def main():
    while sys.stdin.buffer.peek(1):
        kind, schema, topic, records = pickle.load(sys.stdin.buffer)
        serializer = {"avro": avro, "protobuf": protobuf}[kind](*schema)
        context = SerializationContext(topic, MessageField.VALUE)
        pickle.dump([serializer(record, context) for record in records], sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
