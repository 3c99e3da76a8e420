"""The depth images of a rosbag2. It needs no ROS."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.rosbag2 import ReaderError
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from uav_planner.core.errors import InputError
from uav_planner.core.messages import DepthImage

IMAGE_TYPE = "sensor_msgs/msg/Image"


def read_depth_images(path: Path, topic: str) -> Iterator[DepthImage]:
    """In the order recorded, one at a time. Both stamps are the time of recording."""
    try:
        # Humble stores no message definitions.
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as bag:
            images = [connection for connection in bag.connections if connection.msgtype == IMAGE_TYPE]
            wanted = [connection for connection in images if connection.topic == topic]
            if not wanted:
                found = ", ".join(sorted({connection.topic for connection in images})) or "none"
                raise InputError(
                    f"{path}: has no images on {topic}, which is ros.depth_topic; it has {found}"
                )
            for _, stamp_ns, data in bag.messages(wanted):
                image: Any = bag.deserialize(data, IMAGE_TYPE)
                layout = image.encoding, image.width, image.height, image.step, bool(image.is_bigendian)
                yield DepthImage(stamp_ns, stamp_ns, *layout, image.data)
    except (AnyReaderError, ReaderError, SerdeError, OSError) as error:
        raise InputError(f"{path}: not readable as a bag: {error}") from None
