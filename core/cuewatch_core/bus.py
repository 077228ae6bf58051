"""The seam between a service's logic and its transport, and the in-process transport."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from cuewatch_core.messages import Message


class Service(Protocol):
    @property
    def consumes(self) -> tuple[type, ...]:
        """The message types to deliver to `handle`, in order for each camera."""

    def handle(self, message: Any) -> Iterable[Message]: ...

    def flush(self) -> Iterable[Message]:
        """Finish every camera, as if its input had ended."""


class LocalBus:
    """Delivers messages by type, by reference, on the caller's thread. Not thread-safe."""

    def __init__(self, services: Sequence[Service], listener: Callable[[Message], None]) -> None:
        """`services` are in pipeline order; `listener` hears every message."""
        self._services = services
        self._listener = listener
        self._consumers: dict[type, list[Service]] = defaultdict(list)
        for service in services:
            for message_type in service.consumes:
                self._consumers[message_type].append(service)

    def publish(self, *messages: Message) -> None:
        """Return once the messages, and all that they cause, are delivered."""
        pending = deque(messages)
        while pending:
            message = pending.popleft()
            self._listener(message)
            for service in self._consumers[type(message)]:
                pending.extend(service.handle(message))

    def flush(self) -> None:
        for service in self._services:
            self.publish(*service.flush())
