"""A protocol that is stated for one command or call takes the place of the project's."""

from octreview.domain.protocol import parse_protocol
from octreview.scans.folder import ScanFolder

NO_PROTOCOL = "none"


def with_stated_protocol(folder: ScanFolder, protocol: str) -> ScanFolder:
    if not protocol:
        return folder
    stated = None if protocol.lower() == NO_PROTOCOL else parse_protocol(protocol)
    return ScanFolder(folder.path, folder.corrections.model_copy(update={"protocol": stated}))
