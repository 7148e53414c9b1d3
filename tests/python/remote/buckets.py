"""A bucket in memory that answers as S3, Azure and Google's XML API are documented to."""

import base64
import collections
import datetime
import hashlib
import itertools
import re
import threading
from html import escape
from urllib.parse import quote

from remote.proxy import Reply

Stored = collections.namedtuple("Stored", "content generation headers time")


def refusal(status, code):
    """The message repeats a secret, as real ones can."""
    return Reply(status, f"<Error><Code>{code}</Code><Message>hush</Message></Error>".encode())


def is_metadata(header):
    return re.match("x-(amz|ms|goog)-meta-", header)


class MockBucket:
    """The place `azure` or `google` speaks that service's dialect, and any other that of S3."""

    page_size = 1000
    heeds_conditions = True

    def __init__(self):
        self.objects, self.uploads = {}, {}
        self._numbers, self._lock = itertools.count(1), threading.Lock()

    def put(self, key, content, headers=None):
        kept = {name: value for name, value in (headers or {}).items() if is_metadata(name)}
        now = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
        self.objects[key] = Stored(content, next(self._numbers), kept, now.replace("+00:00", "Z"))
        return Reply(200, headers={"ETag": f'"{self.objects[key].generation}"'})

    def answer(self, request, key, place):
        with self._lock:
            if request.is_listing:
                return self.list(request.query, place)
            if request.method in ("GET", "HEAD"):
                return self.read(request, key)
            if place == "google" and ("upload_id" in request.query or request.method == "POST"):
                return self.resume(request, key)
            if request.query:
                return self.upload_in_parts(request, key)
            if request.method == "DELETE":
                return Reply(204) if self.objects.pop(key, None) else refusal(404, "NoSuchKey")
            return self.write(key, request.body, request.headers, request.headers, place)

    def list(self, query, place):
        prefix, is_azure = query.get("prefix", ""), place == "azure"
        after = (
            query.get("marker") or query.get("continuation-token") or query.get("start-after", "")
        )
        names = set()
        for key in self.objects:
            if key.startswith(prefix) and key >= query.get("startFrom", ""):
                slash = key.find("/", len(prefix)) if "delimiter" in query else -1
                names.add(key if slash < 0 else key[: slash + 1])
        names = sorted(name for name in names if name > after)
        page = names[: int(query.get("max-keys") or query.get("maxresults") or self.page_size)]
        marker = escape(page[-1]) if len(page) < len(names) else ""
        entries = "".join(self.entry(name, is_azure) for name in page)
        if is_azure:
            text = f"<Blobs>{entries}</Blobs><NextMarker>{marker}</NextMarker>"
            return Reply(200, f"<EnumerationResults>{text}</EnumerationResults>".encode())
        text = f"<NextContinuationToken>{marker}</NextContinuationToken>"
        text += "<EncodingType>url</EncodingType>"
        return Reply(200, f"<ListBucketResult>{text}{entries}</ListBucketResult>".encode())

    def entry(self, name, is_azure):
        if name.endswith("/"):
            if is_azure:
                return f"<BlobPrefix><Name>{escape(name)}</Name></BlobPrefix>"
            return f"<CommonPrefixes><Prefix>{quote(name)}</Prefix></CommonPrefixes>"
        size, tag = len(self.objects[name].content), self.objects[name].generation
        if is_azure:
            about = f"<Content-Length>{size}</Content-Length><Etag>{tag}</Etag>"
            return f"<Blob><Name>{escape(name)}</Name><Properties>{about}</Properties></Blob>"
        about = f"<Size>{size}</Size><LastModified>{self.objects[name].time}</LastModified>"
        return f'<Contents><Key>{quote(name)}</Key>{about}<ETag>"{tag}"</ETag></Contents>'

    def read(self, request, key):
        if key not in self.objects:
            return refusal(404, "NoSuchKey")
        content, generation, headers, _ = self.objects[key]
        headers = headers | {"ETag": f'"{generation}"', "x-goog-generation": generation}
        if request.headers.get("if-match", headers["ETag"]) != headers["ETag"]:
            return refusal(412, "PreconditionFailed")
        if "range" not in request.headers:
            return Reply(200, content, headers)
        if not content:
            return refusal(416, "InvalidRange")
        first, last = re.fullmatch(r"bytes=(\d*)-(\d+)", request.headers["range"]).groups()
        start = int(first) if first else max(len(content) - int(last), 0)
        end = min(int(last) + 1, len(content)) if first else len(content)
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{len(content)}"
        return Reply(206, content[start:end], headers)

    def allows(self, key, conditions, place):
        """Google takes If-None-Match only in reads."""
        generation = self.objects[key].generation if key in self.objects else 0
        if place == "google":
            return int(conditions.get("x-goog-if-generation-match", generation)) == generation
        return not (generation and "if-none-match" in conditions and self.heeds_conditions)

    def write(self, key, content, conditions, headers, place=None):
        if not self.allows(key, conditions, place):
            return refusal(412, "PreconditionFailed")
        return self.put(key, content, headers)

    def upload_in_parts(self, request, key):
        query = request.query
        if "uploads" in query:
            number = str(next(self._numbers))
            self.uploads[number] = {"headers": request.headers}
            root = "InitiateMultipartUploadResult"
            return Reply(200, f"<{root}><UploadId>{number}</UploadId></{root}>".encode())
        parts = (
            self.uploads.get(query["uploadId"])
            if "uploadId" in query
            else self.uploads.setdefault(key, {})
        )
        if parts is None:
            return refusal(404, "NoSuchUpload")
        if name := query.get("partNumber") or query.get("blockid"):
            parts[name] = request.body
            return Reply(200, headers={"ETag": f'"{hashlib.md5(request.body).hexdigest()}"'})
        del self.uploads[query.get("uploadId", key)]
        if request.method == "DELETE":
            return Reply(204)
        names = re.findall("<(?:PartNumber|Latest)>(.*?)<", request.body.decode())
        content = b"".join(parts[name] for name in names)
        reply = self.write(key, content, request.headers, parts.get("headers", request.headers))
        if reply.status == 200 and "uploadId" in query:
            reply.body = b"<CompleteMultipartUploadResult></CompleteMultipartUploadResult>"
        return reply

    def resume(self, request, key, most_kept=None):
        """Google's resumable uploads. Their preconditions are checked at both ends."""
        if request.method == "POST":
            assert request.headers["x-goog-resumable"] == "start"
            if not self.allows(key, request.headers, "google"):
                return refusal(412, "PreconditionFailed")
            name = base64.urlsafe_b64encode(bytes([next(self._numbers) % 256]) * 90).decode()
            self.uploads[name] = request.headers, bytearray()
            return Reply(201, headers={"Location": f"http://elsewhere.invalid/?upload_id={name}"})
        if (name := request.query["upload_id"]) not in self.uploads:
            return refusal(404, "NoSuchUpload")
        headers, content = self.uploads[name]
        if request.method == "DELETE":
            del self.uploads[name]
            return Reply(204)
        first, last, total = re.fullmatch(
            r"bytes (\d+)-(\d+)/(.+)", request.headers["content-range"]
        ).groups()
        assert int(first) <= len(content)
        assert int(last) - int(first) + 1 == len(request.body)
        assert total != "*" or len(request.body) % (256 << 10) == 0
        content += request.body[len(content) - int(first) :][:most_kept]
        if total == "*" or len(content) < int(total):
            return Reply(308, headers={"Range": f"bytes=0-{len(content) - 1}"})
        del self.uploads[name]
        return self.write(key, bytes(content), headers, headers, "google")
