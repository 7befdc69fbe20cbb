"""Messages as Confluent's serializers write them; see tests/kafka/serialize.py."""

import json
import pickle
import subprocess
import threading

from rig.project import REPOSITORY
from rig.registry import PASSWORD, USERNAME

PYTHON = REPOSITORY / "build/kafka-clients/bin/python"


class Serializers:
    def __init__(self, registry):
        command = [
            PYTHON,
            REPOSITORY / "tests/kafka/serialize.py",
            registry.url,
            USERNAME,
            PASSWORD,
        ]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.turn = threading.Lock()

    def ask(self, *request):
        with self.turn:
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)

    def avro(self, schema, topic, records):
        """Registers the schema for the topic, the first time."""
        return self.ask("avro", (json.dumps(schema),), topic.name, records)

    def protobuf(self, text, message, topic, records):
        return self.ask("protobuf", (text, message), topic.name, records)

    def stop(self):
        self.process.communicate()
