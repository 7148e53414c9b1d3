"""A listing that is divided into parts gives each object once, whatever the tree's shape."""

import bisect
import random
from urllib.parse import quote_plus

import pytest

import lakesift
from remote.proxy import Proxy, Reply
from remote.tables import noise_file

pytestmark = pytest.mark.usefixtures("isolated")

CONTENT = noise_file(1, groups=1)


def mock_s3(keys, page_size):
    """A bucket in which every one of the sorted `keys` holds one row."""

    def handler(request, _):
        if not request.is_listing:
            return Reply(200, CONTENT, {"ETag": '"1"'})
        query, entries = request.query, []
        prefix = query["prefix"]
        index = int(query.get("continuation-token", bisect.bisect_left(keys, prefix)))
        while index < len(keys) and keys[index].startswith(prefix):
            if len(entries) == page_size:
                entries.append(f"<NextContinuationToken>{index}</NextContinuationToken>")
                break
            slash = keys[index].find("/", len(prefix)) if "delimiter" in query else -1
            if slash < 0:
                about = f"<Size>{len(CONTENT)}</Size><ETag>1</ETag>"
                entries.append(f"<Contents><Key>{quote_plus(keys[index])}</Key>{about}</Contents>")
                index += 1
            else:
                folder = quote_plus(keys[index][: slash + 1])
                entries.append(f"<CommonPrefixes><Prefix>{folder}</Prefix></CommonPrefixes>")
                index = bisect.bisect_left(keys, keys[index][:slash] + "0")
        page = "".join(entries) + "<EncodingType>url</EncodingType>"
        return Reply(200, f"<ListBucketResult>{page}</ListBucketResult>".encode())

    return handler


@pytest.mark.parametrize("seed", range(12))
def test_every_object_is_listed_once(seed):
    choices = random.Random(seed)

    def name():
        return "".join(choices.choices("a +éè", k=choices.randint(1, 3)))

    folders = ["t/"]
    for _ in range(20):
        folders.append(f"{choices.choice(folders[: 1 + seed])}{name()}/")
    keys = sorted({f"{choices.choice(folders)}{name()}.pq" for _ in range(150)})
    with Proxy(handler=mock_s3(keys, page_size=choices.choice([5, 12, 30]))) as server:
        table = lakesift.open("s3://lake/t", storage_options={"endpoint": server.url})
        files = table.query(select=["_file"]).to_arrow()["_file"].to_pylist()
    assert sorted(files) == [f"s3://lake/{key}" for key in keys]


def test_small_folders_share_requests_that_need_no_marker():
    keys = [f"t/day={day:03}/{part}.pq" for day in range(400) for part in range(10)]
    with Proxy(handler=mock_s3(keys, page_size=200)) as server:
        table = lakesift.open("s3://lake/t", storage_options={"endpoint": server.url})
        listings = [request.query for request in server.requests if request.is_listing]
        assert table.query("day = 399").count() == 10
    assert len(listings) < 50
    assert sum("continuation-token" in query for query in listings) <= 1
