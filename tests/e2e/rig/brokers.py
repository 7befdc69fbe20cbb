"""Kafka brokers on loopback: librdkafka's in-process one, or Apache Kafka itself."""

import json
import os
import socket
import subprocess
import threading
import uuid
from contextlib import closing, contextmanager, suppress

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from rig.ports import reserve_port
from rig.tls import Authority
from rig.waiting import wait_until

PARTITIONS = 4  # what the in-process broker gives a new topic
SASL_PASSWORD = "kafka's s3cret"


class Broker:
    def __init__(self, address):
        self.address = address
        self.producer = Producer({"bootstrap.servers": address, "linger.ms": 2, "log_level": 0})

    def topic(self):
        return Topic(self, f"topic-{uuid.uuid4().hex[:12]}")

    def stop(self):
        self.producer = None


class MockBroker(Broker):
    def __init__(self):
        self.owner = Producer({"test.mock.num.brokers": 1, "log_level": 0})
        (node,) = self.owner.list_topics(timeout=30).brokers.values()
        widen_backlog((node.host, node.port))
        super().__init__(f"{node.host}:{node.port}")


def widen_backlog(address):
    """librdkafka's broker lets only five connections wait, and any more are delayed by a second."""
    for name in os.listdir("/proc/self/fd"):
        with suppress(OSError):  # it has been closed since
            if os.readlink(f"/proc/self/fd/{name}").startswith("socket:"):
                with socket.fromfd(int(name), socket.AF_INET, socket.SOCK_STREAM) as found:
                    is_listening = found.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN)
                    if is_listening and found.getsockname() == address:
                        found.listen(1024)


class Restartable:
    def __init__(self, command, log):
        self.command, self.log = command, log

    def start(self):
        self.process = subprocess.Popen(self.command, stdout=self.log, stderr=self.log)

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def kafka_process(jars, folder):
    """One KRaft process, from the jars in `jars`, for any number of ApacheKafka(folder)."""
    port, guarded, controller = reserve_port(), reserve_port(), reserve_port()
    (folder / "ports.json").write_text(json.dumps([port, guarded]))
    settings = {
        "process.roles": "broker,controller",
        "node.id": 1,
        "controller.quorum.voters": f"1@127.0.0.1:{controller}",
        "listeners": f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller},"
        f"SASL_SSL://127.0.0.1:{guarded}",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": Authority(folder).identity,
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": "org.apache.kafka.common.security."
        f'plain.PlainLoginModule required user_ingest="{SASL_PASSWORD}";',
        "controller.listener.names": "CONTROLLER",
        "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,"
        "SASL_SSL:SASL_SSL",
        "log.dirs": folder / "data",
        "num.partitions": PARTITIONS,
        "offsets.topic.replication.factor": 1,
        "offsets.topic.num.partitions": 1,
        "group.initial.rebalance.delay.ms": 0,
        "group.min.session.timeout.ms": 1000,  # see src/engine/demo_broker.xml
        "log.cleaner.enable": "false",
    }
    properties = folder / "server.properties"
    properties.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    java = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{jars}/*"]
    storage = ["kafka.tools.StorageTool", "format", "-t", "c3RiLXRlc3QtY2x1c3Rlcg", "-c"]
    with open(folder / "kafka.log", "w") as log:
        subprocess.run([*java, *storage, properties], check=True, stdout=log, stderr=log)
        kafka = Restartable([*java, "kafka.Kafka", properties], log)
        kafka.start()
        try:
            yield kafka
        finally:
            kafka.kill()


class ApacheKafka(Broker):
    """The kafka_process in `folder`. It also listens at `guarded_address`, with a certificate of
    the authority `ca`, for the user `ingest` with SASL_PASSWORD."""

    def __init__(self, folder):
        port, guarded = json.loads((folder / "ports.json").read_text())
        super().__init__(f"127.0.0.1:{port}")
        self.ca, self.guarded_address = folder / "ca.pem", f"127.0.0.1:{guarded}"
        wait_until(self.answers, f"Kafka answers (see {folder}/kafka.log)")

    def answers(self):
        try:
            return self.producer.list_topics(timeout=1).brokers
        except KafkaException:
            return False


class Topic:
    """Messages are {"id": n, "k": n % 5, "v": n % 100}, numbered from 0. `encode` turns a list
    of them into bytes."""

    def __init__(self, broker, name):
        self.broker, self.name, self.sent = broker, name, 0
        self.thread, self.stopping = None, threading.Event()
        self.encode = lambda records: map(json.dumps, records)
        self.wait_until_served()

    def has_leaders(self):
        topic = self.broker.producer.list_topics(self.name, timeout=30).topics[self.name]
        return topic.partitions and all(p.leader >= 0 for p in topic.partitions.values())

    def leaders_answer(self):
        partitions = [TopicPartition(self.name, n) for n in range(PARTITIONS)]
        with self.outside("probe") as consumer:
            try:
                return all(consumer.get_watermark_offsets(p, timeout=30) for p in partitions)
            except KafkaException:
                return False

    def wait_until_served(self):
        """Kafka names a partition's leader before that takes messages. A batch that it refuses is
        sent again after later ones, and tests count on the offsets of what they send."""
        wait_until(self.has_leaders, "the topic exists")
        wait_until(self.leaders_answer, "every partition of the topic is served")

    def send_bytes(self, message, **options):
        self.broker.producer.produce(self.name, message, **options)
        assert self.broker.producer.flush(60) == 0

    def send_raw(self, message, **options):
        self.send_bytes(json.dumps(message), **options)

    def recreate(self):
        """Deletes the topic and creates an empty one of its name. Only Apache Kafka can."""
        admin = AdminClient({"bootstrap.servers": self.broker.address})
        admin.delete_topics([self.name], operation_timeout=60)[self.name].result()
        anew = NewTopic(self.name, PARTITIONS, 1)
        admin.create_topics([anew], operation_timeout=60)[self.name].result()
        self.wait_until_served()

    def send(self, count):
        numbers = range(self.sent, self.sent + count)
        messages = self.encode([{"id": n, "k": n % 5, "v": n % 100} for n in numbers])
        for n, message in zip(numbers, messages):
            self.broker.producer.produce(self.name, message, partition=n % PARTITIONS)
        assert self.broker.producer.flush(280) == 0  # long enough for a broker to be restarted
        self.sent += count

    def start(self):
        """Sends about 300 messages a second until stopped."""

        def keep_sending():
            while not self.stopping.wait(0.04):
                self.send(12)

        self.stopping.clear()
        self.thread = threading.Thread(target=keep_sending)
        self.thread.start()

    def stop(self):
        self.stopping.set()
        if self.thread:
            self.thread.join()

    def outside(self, group):
        """A consumer that can read and set the group's offsets, and does not join it."""
        return closing(Consumer({"bootstrap.servers": self.broker.address, "group.id": group}))

    def commit(self, group, offset):
        self.committed(group)  # waits until the group has a coordinator
        positions = [TopicPartition(self.name, n, offset) for n in range(PARTITIONS)]
        with self.outside(group) as consumer:
            consumer.commit(offsets=positions, asynchronous=False)

    def committed(self, group):
        """How many messages the group has committed."""
        partitions = [TopicPartition(self.name, n) for n in range(PARTITIONS)]
        with self.outside(group) as consumer:
            return sum(max(p.offset, 0) for p in consumer.committed(partitions, timeout=30))
