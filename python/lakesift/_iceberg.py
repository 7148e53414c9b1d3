"""Where a pyiceberg table is, and how its storage is reached."""

from __future__ import annotations

from lakesift._errors import UnsupportedError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

# The properties of pyiceberg's FileIO, as storage options. Of two for one option, the later wins.
_S3 = {
    f"{prefix}.{name}": name.replace("-", "_")
    for prefix in ("client", "s3")
    for name in ("access-key-id", "secret-access-key", "session-token", "region", "profile-name")
} | {
    "s3.endpoint": "endpoint",
    "s3.proxy-uri": "proxy",
    "s3.anonymous": "anonymous",
    "s3.force-virtual-addressing": "virtual_hosted_style",
}
_AZURE = {
    "adls.account-name": "account_name",
    "adls.account-key": "account_key",
    "adls.connection-string": "connection_string",
    "adls.sas-token": "sas_token",
    "adls.token": "bearer_token",
}
_GOOGLE = {"gcs.oauth2.token": "bearer_token", "gcs.service.host": "endpoint"}
# These make pyiceberg somebody else, in ways that no storage option follows.
_OTHER_IDENTITIES = ("s3.role-arn", "client.role-arn", "s3.signer", "adls.client-secret")


def is_table(source: object) -> bool:
    return all(hasattr(source, name) for name in ("metadata_location", "io", "refresh"))


def is_tag(table: Any, ref: str | None) -> bool:
    return ref in table.metadata.refs and table.metadata.refs[ref].snapshot_ref_type == "tag"


def refreshed(table: Any) -> Any:
    """A table that was made from a metadata file has no catalog to ask."""
    return table if type(table).__name__ == "StaticTable" else table.refresh()


def metadata_uri(table: Any) -> str:
    """Iceberg does not percent-encode its `file:` URIs."""
    location: str = table.metadata_location
    return location.replace("%", "%25") if location.startswith("file:") else location


def storage_options(table: Any, given: Mapping[str, object] | None) -> Mapping[str, object]:
    """Those of the table's FileIO, unless the caller has given some, which take their place."""
    if given is not None:
        return given
    scheme, _, rest = table.metadata_location.partition("://")
    properties = table.io.properties
    if scheme.startswith("s3"):
        names = _S3
    elif scheme.startswith(("abfs", "wasb")):
        host = rest.partition("/")[0].rpartition("@")[2]
        accounts = (host.partition(".")[0], host)
        names = _AZURE | {f"adls.sas-token.{account}": "sas_token" for account in accounts}
    elif scheme in ("gs", "gcs"):
        names = _GOOGLE
    else:
        return {}
    for name in _OTHER_IDENTITIES:
        if properties.get(name) and name.partition(".")[0] in {n.partition(".")[0] for n in names}:
            raise UnsupportedError(f"lakesift cannot sign in by {name}; give storage_options")
    return {option: properties[name] for name, option in names.items() if name in properties}
