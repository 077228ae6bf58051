"""`/v1/search` over 1,000,000 entries on Postgres, with the real text network. It needs 4 GB of disk.

    python -m benchmarks.search_scale FOOTAGE [--database URL]

The entries are noisy blends of pictures from FOOTAGE, a folder of varied video. A database that is named is kept, and
filled only once. Filling also reports how many of each query's exact ten best the shortlist finds.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psycopg

from cuewatch_core.settings import Settings
from cuewatch_gateway.store.search import nearest
from cuewatch_gateway.views import utc
from cuewatch_services.pipeline.inputs import files_in
from cuewatch_services.pipeline.replay import frames_of
from cuewatch_services.pipeline.runtime import open_networks
from cuewatch_services.search.embedder import NetworkEmbedder
from tests.gateway.databases import empty_database, postgres
from tests.gateway.harness import Served, camera, running

CAMERAS, SITES, PICTURES, PART, SPAN_S = 100, 10, 100, 10_000, 3 * 86400
TEXTS = (
    "a white van", "a cyclist", "a person in a red coat", "a dog", "smoke", "a crowd", "a lorry at night", "stairs",
    "a person lying down", "a car park", "an office", "people running",
)  # fmt: skip


def blends(footage: str, embedder: NetworkEmbedder, count: int) -> Iterator[np.ndarray]:
    files, settings, random = files_in([footage]), Settings(), np.random.default_rng(0)
    firsts = (next(frames_of(file, settings.defaults, settings)) for file in files[:: max(len(files) // PICTURES, 1)])
    real = np.array([embedder.embed_picture(frame.rgb) for frame in firsts])
    for _ in range(count // PART):
        first, second = real[random.integers(len(real), size=(2, PART))]
        part = (
            first + random.random((PART, 1), np.float32) * second + (random.random(first.shape, np.float32) - 0.5) / 20
        )
        yield part / np.linalg.norm(part, axis=1, keepdims=True)


def fill(served: Served, url: str, parts: Iterator[np.ndarray], count: int) -> None:
    embedder, now_s = served.gateway.indexer.embedder, time.time()
    queries, exact = np.array([embedder.embed_text(text) for text in TEXTS]), []
    columns = "id, code, time_s, is_comparable, site, camera_id, type, kind, backbone"
    with psycopg.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        for number, part in enumerate(parts):
            exact.append(part @ queries.T)
            with cursor.copy(f"COPY search_entries ({columns}) FROM STDIN") as copy:
                for id, code in enumerate(np.packbits(part > 0, axis=1), start=number * PART):
                    place = f"s{id % SITES}", f"c{id % CAMERAS}"
                    kind, time_s = ("person", "vehicle", None)[id % 3], now_s - SPAN_S * (1 - id / count)
                    bits = f"x{code.tobytes().hex()}"
                    copy.write_row((id, bits, time_s, kind != "person", *place, "activity", kind, embedder.backbone))
            with cursor.copy("COPY search_contents (id, embedding) FROM STDIN (FORMAT BINARY)") as copy:
                copy.set_types(["int8", "bytea"])
                for id, embedding in enumerate(part.astype("<f2"), start=number * PART):
                    copy.write_row((id, embedding.tobytes()))
        cursor.execute("VACUUM ANALYZE")
    with served.gateway.database.read() as session:
        shortlists = [nearest(session, query, []) for query in queries]
    best = np.argsort(-np.vstack(exact), axis=0)[:10].T
    share = np.mean([[id in ids for id in tens] for tens, ids in zip(best, shortlists, strict=True)])
    print(f"Filled {count:,} entries in {time.time() - now_s:.0f} s. Of the exact ten best, {share:.0%} are found")


def measure(served: Served, rounds: int) -> None:
    like = (
        served.client.get("/v1/search", params={"q": "a van", "kind": "vehicle"}).raise_for_status().json()["items"][0]
    )
    cases = {
        "everything": (served.client, {}),
        "one site's key": (served.client_for("viewer", ["s1"]), {}),
        "one camera": (served.client, {"camera": "c7"}),
        "one kind": (served.client, {"kind": "vehicle"}),
        "since a match": (served.client, {"since": utc(like["time_s"]).isoformat()}),
        "more like this": (served.client, {"like": like["id"]}),
    }
    for name, (client, filters) in cases.items():
        times_ms = []
        for text in TEXTS * (3 * rounds if name == "everything" else rounds):
            started_s = time.perf_counter()
            reply = client.get("/v1/search", params=filters if "like" in filters else filters | {"q": text})
            times_ms.append(1000 * (time.perf_counter() - started_s))
            assert len(reply.raise_for_status().json()["items"]) == 10
        print(f"{name:16} median {np.median(times_ms):4.0f} ms, p95 {np.percentile(times_ms, 95):4.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("footage")
    parser.add_argument("--database")
    parser.add_argument("--entries", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    with ExitStack() as stack:
        url = arguments.database or stack.enter_context(empty_database(stack.enter_context(postgres())))
        embedder = NetworkEmbedder(Settings().detector, open_networks(Settings()))
        settings = {
            "gateway": {
                "database_url": url,
                "secret_key": "the same for every run on a kept database",
                "retention": {"activity_pictures": 10**9, "evidence_hours": 1e5},
            },
            "sites": [{"id": f"s{n}"} for n in range(SITES)],
            "cameras": [camera(f"c{n}", site=f"s{n % SITES}") for n in range(CAMERAS)],
        }
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        served = stack.enter_context(running(folder, embedder, housekeeping=True, **settings))
        if not served.client.get("/v1/search?q=anything").raise_for_status().json()["items"]:
            fill(served, url, blends(arguments.footage, embedder, arguments.entries), arguments.entries)
        measure(served, arguments.rounds)


if __name__ == "__main__":
    main()
