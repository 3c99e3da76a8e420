"""The simulated camera, depth_ingest and cloud_buffer, on a vehicle that is put wherever a test likes."""

import numpy as np
from map_rig import CONFIG, NOW_NS, vehicle

from uav_planner.core.frames import quaternion_from_euler
from uav_planner.core.messages import Cloud, DepthFrame, DepthImage, LocalMap
from uav_planner.core.stage import Inputs
from uav_planner.core.voxels import FREE_BIT, OCCUPIED
from uav_planner.perception.cloud_buffer import CloudBuffer
from uav_planner.perception.depth_ingest import DepthIngest
from uav_planner.sim import world_shapes
from uav_planner.sim.depth_camera import DepthCamera
from uav_planner.sim.world import World


def with_camera(config=CONFIG, **settings):
    return config.overlaid({"sim": {"camera": settings}})


def blank(shape):
    shape[:, world_shapes.BLANK] = 1
    return shape


def world_of(*shapes):
    return World("test", world_shapes.join(shapes))


def depth_image(pixels, stamp_ns, encoding=None):
    encoding = encoding or {"float32": "32FC1", "uint16": "16UC1", "uint8": "mono8"}[pixels.dtype.name]
    height, width = pixels.shape
    data = pixels.reshape(-1).view(np.uint8)
    return DepthImage(stamp_ns, stamp_ns, encoding, width, height, pixels.strides[0], False, data)


class Rig:
    def __init__(self, config=CONFIG):
        self.config, self.ingest, self.stage = config, DepthIngest(config), CloudBuffer(config)
        self.now_ns, self.grid, self.cloud, self.heard = NOW_NS, None, None, []
        self.period_ns = 33_000_000
        self._world = self._camera = None

    def look(self, world, position_m=(0, 0, 1.5), rpy=(0, 0, 0), frames=4, spoil=None, **changes):
        if world is not self._world:
            self._world, self._camera = world, DepthCamera(self.config, world)
        orientation = quaternion_from_euler(*rpy)
        for _ in range(frames):
            self.now_ns += self.period_ns
            state = vehicle(position_m, now_ns=self.now_ns, orientation_wxyz=orientation, **changes)
            depth_m = self._camera.capture(state.position_m, orientation, self.now_ns * 1e-9)
            image = depth_image(spoil(depth_m) if spoil else depth_m, self.now_ns)
            ingested = self.ingest.step(self.now_ns, Inputs.of(state, image, self._camera.intrinsics))
            self.heard += [state, *ingested]
            frame = [output for output in ingested if isinstance(output, DepthFrame)]
            for output in self.stage.step(self.now_ns, Inputs.of(state, *frame)):
                self.grid = output if isinstance(output, LocalMap) else self.grid
                self.cloud = output if isinstance(output, Cloud) else self.cloud
        return self

    def byte(self, *point_m):
        return self.grid.cells[tuple(np.floor(np.array(point_m) / 0.1).astype(int) - self.grid.origin_voxel)]

    def state(self, *point_m):
        byte = self.byte(*point_m)
        return "free" if byte >= FREE_BIT else "occupied" if byte == OCCUPIED else "unknown"

    def centres_m(self, mask):
        return (np.argwhere(mask) + self.grid.origin_voxel + 0.5) * 0.1

    @property
    def free_m(self):
        return self.centres_m(self.grid.cells >= FREE_BIT)

    @property
    def occupied_m(self):
        return self.centres_m(self.grid.cells == OCCUPIED)
