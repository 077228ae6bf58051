"""Each service's gRPC server: its own call, health and reflection."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from threading import BoundedSemaphore
from typing import Any

import grpc
import structlog
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from cuewatch_cluster.calls import read_cues, score_cues
from cuewatch_core.errors import CuewatchError, InputError, ModelError
from cuewatch_core.networks.store import Networks
from cuewatch_core.settings import Settings
from cuewatch_core.v1 import services_pb2

MAX_REQUEST_BYTES = 32 << 20
MAX_CALLS = 2
log = structlog.get_logger()


def descriptor_of(service: str) -> Any:
    """None for a service that has no call of its own."""
    return services_pb2.DESCRIPTOR.services_by_name.get(f"{service.title().replace('-', '')}Service")


@contextmanager
def grpc_server(service: str, settings: Settings, networks: Networks | None, *handlers: Any) -> Iterator[None]:
    """Without `networks`, it has only health and these `handlers`."""
    options = [("grpc.max_receive_message_length", MAX_REQUEST_BYTES), ("grpc.so_reuseport", 0)]
    server = grpc.server(ThreadPoolExecutor(MAX_CALLS + 6), options=options, maximum_concurrent_rpcs=MAX_CALLS + 6)
    server.add_generic_rpc_handlers(handlers)
    checks, names = health.HealthServicer(), []
    described = descriptor_of(service)
    if described and networks:
        (method,) = described.methods
        call = score_cues if service == "discriminator" else partial(read_cues, service)
        handler = _handler(method, partial(call, settings, networks))
        server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(described.full_name, {method.name: handler})]
        )
        checks.set(described.full_name, health_pb2.HealthCheckResponse.SERVING)
        names.append(described.full_name)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    host, port = settings.cluster.host, settings.cluster.grpc_port
    try:
        server.add_insecure_port(f"[{host}]:{port}" if ":" in host else f"{host}:{port}")
    except RuntimeError:
        raise CuewatchError(f"cluster.grpc_port: cannot listen on {host}, port {port}") from None
    server.start()
    try:
        yield
    finally:
        checks.enter_graceful_shutdown()
        server.stop(grace=5).wait()


def _handler(method: Any, call: Callable[[Any, Callable[[], bool]], dict[str, Any]]) -> Any:
    request_type, response_type = GetMessageClass(method.input_type), GetMessageClass(method.output_type)
    # Cameras share this process, and probes share these threads.
    slots = BoundedSemaphore(MAX_CALLS)

    def answer(request: bytes, context: Any) -> bytes | None:
        if not slots.acquire(blocking=False):
            context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, f"{MAX_CALLS} calls are running; try again")
        try:
            return response_type(**call(request_type.FromString(request), context.is_active)).SerializeToString()
        except (InputError, DecodeError) as error:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        except ModelError as error:
            context.abort(grpc.StatusCode.UNAVAILABLE, str(error))
        except Exception:
            log.exception("a call failed", method=method.name)
            context.abort(grpc.StatusCode.INTERNAL, "the service's log has the cause")
        finally:
            slots.release()
        return None

    return grpc.unary_unary_rpc_method_handler(answer)
