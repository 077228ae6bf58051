"""A real Mosquitto that asks for TLS and a login, and a client that notes all that it hears."""

import getpass
import json
import os
import shutil
import subprocess
import threading
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion

from tests.cluster.certificates import write_certificate
from tests.support.rtsp import free_port, is_listening, wait_until

PASSWORD = "p@ss w0rd/#"
_RULES = "user cuewatch\ntopic readwrite #\n\nuser narrow\ntopic readwrite narrow/#\n"


def _program(name):
    """conda-forge and Debian put the broker in `sbin`."""
    folders = os.environ["PATH"].split(os.pathsep)
    siblings = [str(Path(folder).parent / name) for folder in folders for name in ("sbin", "bin")]
    found = shutil.which(name, path=os.pathsep.join(folders + siblings))
    assert found, f"{name} is not on PATH; see docs/development.md"
    return found


class Broker:
    """`cuewatch` may use every topic, and `narrow` only those under its name. A restart loses all that was retained."""

    def __init__(self, folder):
        self.port, self._config = free_port(), folder / "mosquitto.conf"
        self.certificate, key = write_certificate(folder)
        passwords, rules = folder / "passwords", folder / "rules"
        passwords.touch(0o600)
        rules.write_text(_RULES)
        for user in ("cuewatch", "narrow"):
            subprocess.run([_program("mosquitto_passwd"), "-b", passwords, user, PASSWORD], check=True)
        files = {"certfile": self.certificate, "keyfile": key, "password_file": passwords, "acl_file": rules}
        lines = {"user": getpass.getuser(), "listener": f"{self.port} 127.0.0.1", "max_packet_size": 200_000, **files}
        lines["set_tcp_nodelay"] = "true"
        self._config.write_text("".join(f"{name} {value}\n" for name, value in lines.items()))

    def __enter__(self):
        self.process = subprocess.Popen([_program("mosquitto"), "-c", self._config], stderr=subprocess.DEVNULL)
        wait_until(lambda: is_listening(self.port), "Mosquitto", every_s=0.01)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def settings(self, **keys):
        login = {"username": "cuewatch", "password": PASSWORD}
        return {"host": "127.0.0.1", "port": self.port, "ca_file": self.certificate, **login, **keys}

    @contextmanager
    def listener(self, topics="#"):
        heard, subscribed = Heard(), threading.Event()
        client = heard.client
        client.tls_set(self.certificate)
        client.username_pw_set("cuewatch", PASSWORD)
        client.on_subscribe = lambda *_: subscribed.set()
        client.connect("127.0.0.1", self.port)
        client.subscribe(topics)
        client.loop_start()
        try:
            assert subscribed.wait(60)
            yield heard
        finally:
            client.disconnect()
            client.loop_stop()

    def retained(self):
        with self.listener() as heard:
            heard.send("end", "end")
            heard.wait("end")
            return {topic: messages[0] for topic, messages in heard.messages.items() if messages[0].retain}


def decoded(payload):
    return json.loads(payload) if payload.startswith(b"{") else payload


class Heard:
    def __init__(self):
        self.messages = defaultdict(list)
        self.client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5, reconnect_on_failure=False)
        self.client.on_message = lambda _client, _data, message: self.messages[message.topic].append(message)

    def all(self, topic):
        return [decoded(message.payload) for message in self.messages.get(topic, ())]

    def wait(self, topic, wanted=None, **fields):
        """Until the latest message on the topic is the one `wanted`, or has these fields."""

        def fits():
            latest = self.all(topic)[-1:]
            return latest and wanted in (None, latest[0]) and all(latest[0][key] == fields[key] for key in fields)

        wait_until(fits, f"{topic}: {wanted or fields}", every_s=0.01)
        return self.all(topic)[-1]

    def send(self, topic, payload, retain=False):
        text = json.dumps(payload) if isinstance(payload, dict) else payload
        self.client.publish(topic, text, 1, retain).wait_for_publish(60)

    def ask(self, topic, payload):
        before = len(self.all(f"{topic}/result"))
        self.send(topic, payload)
        return wait_until(lambda: self.all(f"{topic}/result")[before:], "the result", every_s=0.01)[0]
