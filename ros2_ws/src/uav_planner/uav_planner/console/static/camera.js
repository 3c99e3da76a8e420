// A pinhole camera in odom. Image points are [u, v], 0 to 1 from the top left.

export const distanceM = (first, second) => Math.hypot(...first.map((value, axis) => value - second[axis]));

export class Camera {
  constructor({ position_m, odom_from_optical, pinhole_uv }) {
    this.positionM = position_m;
    this.rotation = odom_from_optical;
    [this.fx, this.fy, this.cx, this.cy] = pinhole_uv;
    this.aspect = this.fy / this.fx;
  }

  /** [u, v, depth in metres]. The first two mean nothing unless the depth is positive. */
  project(pointM) {
    const [x, y, z] = [0, 1, 2].map((axis) =>
      pointM.reduce((sum, value, i) => sum + (value - this.positionM[i]) * this.rotation[i][axis], 0),
    );
    return [this.cx + (this.fx * x) / z, this.cy + (this.fy * y) / z, z];
  }

  /** The direction in odom through an image point, one metre deep. */
  ray([u, v]) {
    return this.rotation.map(
      ([x, y, z]) => (x * (u - this.cx)) / this.fx + (y * (v - this.cy)) / this.fy + z,
    );
  }

  /** Where the rays of a column are level, however the vehicle leans. */
  horizonV(u) {
    const [x, y, z] = this.rotation[2];
    return this.cy - (this.fy * ((x * (u - this.cx)) / this.fx + z)) / y;
  }
}
