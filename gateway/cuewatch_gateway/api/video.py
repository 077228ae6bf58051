"""What recordings and live view share: how video is converted, within bounds, and sent."""

import asyncio
import time
from collections.abc import AsyncGenerator, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Annotated

from fastapi import HTTPException, Query, Request
from starlette.types import Send

from cuewatch_core.cores import CONVERTING, yield_to_analysis
from cuewatch_core.v1.video_pb2 import PacketBatch
from cuewatch_gateway.api.events import PING_S, EventStream
from cuewatch_gateway.api.guard import identify
from cuewatch_gateway.api.limits import Slots
from cuewatch_gateway.conversion import converted
from cuewatch_gateway.gateway import Gateway

Hevc = Annotated[bool, Query(description="The player can play H.265, which otherwise is converted to H.264.")]
_streams = Slots(32, "video streams")
_conversions = Slots(3, "conversions of video")


def converting(
    gateway: Gateway, batches: Iterable[PacketBatch], blur: bool, since_s: float = 0.0
) -> Iterator[PacketBatch]:
    with _conversions.take():
        yield_to_analysis(CONVERTING)
        yield from converted(batches, gateway.analyst.find_persons if blur else None, since_s)


class VideoStream(EventStream):
    """Makes its chunks on a thread of its own, for as long as the client takes them and its key is valid.

    An error before the first chunk is answered as usual. After that, it can only cut the connection.
    """

    def __init__(
        self,
        request: Request,
        chunks: Generator[bytes, None, None],
        media_type: str,
        headers: dict[str, str] | None = None,
    ) -> None:
        self._chunks = self._guarded(request, chunks)
        self._first = b""
        super().__init__(self._body(), media_type=media_type, headers={"X-Accel-Buffering": "no", **(headers or {})})

    @staticmethod
    def _guarded(request: Request, chunks: Generator[bytes, None, None]) -> Generator[bytes, None, None]:
        checked_s = time.monotonic()
        with _streams.take(), closing(chunks):
            for chunk in chunks:
                if time.monotonic() - checked_s > PING_S:
                    if identify(request.app.state.gateway, request) != request.state.caller:
                        raise ConnectionAbortedError("the key or login has ended, or its rights have changed")
                    checked_s = time.monotonic()
                yield chunk

    async def _next(self) -> bytes | None:
        """Empty chunks are passed over here, where a client that has gone can end the wait."""
        chunk: bytes | None = b""
        while chunk == b"":
            chunk = await asyncio.get_running_loop().run_in_executor(self._thread, next, self._chunks, None)
        return chunk

    async def _body(self) -> AsyncGenerator[bytes]:
        yield self._first
        while (chunk := await self._next()) is not None:
            yield chunk

    async def stream_response(self, send: Send) -> None:
        self._thread = ThreadPoolExecutor(1, "video")
        try:
            if (first := await self._next()) is None:
                raise HTTPException(404, "There is no video to show.")
            self._first = first
            await super().stream_response(send)
        except ConnectionAbortedError:
            # Unfinished, so that a download does not pass for whole.
            return
        finally:
            self._thread.submit(self._chunks.close)
            self._thread.shutdown(wait=False)
