"""Which of PX4's topics to read, and why the link cannot be flown on. It needs no ROS and reads no clock."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from uav_planner.core import px4_messages as px4
from uav_planner.core.units import to_ns
from uav_planner.nodes.px4_layout import Layout
from uav_planner.runtime.codec import snake_name

REQUIRED = (px4.VehicleStatus, px4.VehicleOdometry)  # Firmware may leave out any of the rest.
PATIENCE_NS = to_ns(3.0)  # Six of the slowest stream's messages.

# These run whenever the odometry does, and differ in length between releases. DDS drops one that is too long.
_STREAMS = (px4.VehicleStatus, px4.VehicleLocalPosition, px4.VehicleControlMode)
_OUTPUT = re.compile(r"(?P<namespace>.*)/fmu/out/(?P<base>\w+?)(?:_v(?P<version>\d+))?")
_MISMATCH = "px4_msgs does not match the firmware"
_CURE = "build the px4_msgs branch of the firmware's release, which `ver all` shows in PX4's console"


def topic_name(kind: type, namespace: str, direction: str, version: int) -> str:
    suffix = f"_v{version}" if version else ""
    return "/" + f"{namespace}/fmu/{direction}/{snake_name(kind)}{suffix}".lstrip("/")


class LinkMonitor:
    def __init__(self, layouts: Mapping[type, Layout], namespace: str) -> None:
        self._layouts = layouts
        self._namespace = namespace.strip("/")
        self._kinds = {snake_name(kind): kind for kind in layouts}
        self.names = {kind: self._name(kind, layout.version) for kind, layout in layouts.items()}
        self._offered_ns: dict[type, int] = {}  # Since when, of those that are published under `names`.
        self._borrowed: set[type] = set()  # Read under the bare name, though px4_msgs has a version.
        self._renamed: dict[type, str] = {}  # Published only in versions that px4_msgs does not have.
        self._elsewhere: list[str] = []
        self._unread: list[str] = []
        self._heard_ns: dict[type, int] = {}
        self._misfits: dict[type, tuple[int, str]] = {}
        self._flowing_since_ns = 0

    def concerns(self, name: str) -> bool:
        """Whether this is one of the topics that we read, in any namespace and version."""
        match = _OUTPUT.fullmatch(name)
        return match is not None and match["base"] in self._kinds

    def survey(self, now_ns: int, published: Iterable[str], unread: Iterable[str]) -> None:
        """Take in the topics that have a publisher, and those of ours that have no reader."""
        versions: dict[type, set[int]] = defaultdict(set)
        namespaces = set()
        for match in filter(None, map(_OUTPUT.fullmatch, filter(self.concerns, published))):
            namespaces.add(namespace := match["namespace"].strip("/"))
            if namespace == self._namespace:
                versions[self._kinds[match["base"]]].add(int(match["version"] or 0))
        self._elsewhere, self._unread = sorted(namespaces - {self._namespace}), list(unread)

        # Some bridges give no topic a suffix. Then the name says nothing, and the bytes have to.
        unversioned = not any(any(found) for found in versions.values())
        self._borrowed = {kind for kind in versions if unversioned and self._layouts[kind].version}
        offered_ns, self._offered_ns, self._renamed = self._offered_ns, {}, {}
        for kind, layout in self._layouts.items():
            version = 0 if kind in self._borrowed else layout.version
            self.names[kind] = self._name(kind, version)
            if version in versions[kind]:
                self._offered_ns[kind] = offered_ns.get(kind, now_ns)
            elif versions[kind]:
                self._renamed[kind] = self._name(kind, max(versions[kind]))

    def decode(self, now_ns: int, kind: type, cdr: bytes) -> Any:
        """The message, or None if it cannot be trusted."""
        if kind is px4.VehicleOdometry and not self._is_heard(kind, now_ns):
            self._flowing_since_ns = now_ns
        self._heard_ns[kind] = now_ns
        try:
            message = self._layouts[kind].decode(cdr)
        except ValueError as misfit:
            self._misfits[kind] = now_ns, f"{self.names[kind]} {misfit}"
            return None
        # Under a borrowed name, another release's message can have the right length by chance.
        return None if kind in self._borrowed and any(self._mismatches(now_ns)) else message

    def absent(self, now_ns: int) -> list[type]:
        return [k for k in self._layouts if k not in self._offered_ns and not self._is_heard(k, now_ns)]

    def problem(self, now_ns: int) -> str:
        """The cause and its cure; empty if the link is sound."""
        if mismatch := next(self._mismatches(now_ns), ""):
            return f"{_MISMATCH}: {mismatch}; {_CURE}"
        if missing := [kind for kind in REQUIRED if kind in self.absent(now_ns)]:
            return self._why_absent(self.names[missing[0]])
        if not any(self._is_heard(kind, now_ns) for kind in self._layouts):
            return "PX4's topics are offered, but all are silent: restart the XRCE-DDS agent, and then PX4"
        if self._unread:
            return f"PX4 does not read {self._unread[0]}: add it to dds_topics.yaml in the firmware"
        return ""

    def _mismatches(self, now_ns: int) -> Iterator[str]:
        for kind in (*REQUIRED, *self._layouts):
            seen_ns, misfit = self._misfits.get(kind, (now_ns, ""))
            if misfit and now_ns - seen_ns <= PATIENCE_NS:
                yield misfit
            elif kind in self._renamed:
                yield f"PX4 publishes {self._renamed[kind]}, where px4_msgs has {self.names[kind]}"
            elif kind in _STREAMS and self._is_mute(kind, now_ns):
                yield f"{self.names[kind]} is offered but nothing arrives on it, though the odometry does"

    def _is_mute(self, kind: type, now_ns: int) -> bool:
        """Silent all through a stretch in which the odometry came, so that the link is not to blame."""
        since_ns = max(
            self._offered_ns.get(kind, now_ns), self._heard_ns.get(kind, 0), self._flowing_since_ns
        )
        odometry = px4.VehicleOdometry
        return self._is_heard(odometry, now_ns) and self._heard_ns[odometry] - since_ns > PATIENCE_NS

    def _is_heard(self, kind: type, now_ns: int) -> bool:
        return kind in self._heard_ns and now_ns - self._heard_ns[kind] <= PATIENCE_NS

    def _why_absent(self, name: str) -> str:
        if self._offered_ns:
            return f"PX4 does not publish {name}: add it to dds_topics.yaml in the firmware"
        if self._elsewhere:
            found = " and ".join(f"'/{each}'" if each else "''" for each in self._elsewhere)
            return (
                f"nothing publishes {name}, but PX4's topics are in the namespace {found}: set px4.namespace"
            )
        return (
            f"nothing publishes {name}: start the XRCE-DDS agent, and check its cable, UXRCE_DDS_CFG, "
            "and that UXRCE_DDS_DOM_ID equals ROS_DOMAIN_ID"
        )

    def _name(self, kind: type, version: int) -> str:
        return topic_name(kind, self._namespace, "out", version)
