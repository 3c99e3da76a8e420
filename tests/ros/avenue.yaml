# A lane between two rows of posts, for `sim-ros --drill`: with no bridge, PX4 stops without looking.
bounds: {min: [-6, -5, 0], max: [66, 5, 4]}
obstacles:
  - cylinder: {center: [4, 2.5, 2], radius: 0.25, height: 4}
  - cylinder: {center: [0, -2.5, 2], radius: 0.25, height: 4}
  - cylinder: {center: [12, 2.5, 2], radius: 0.25, height: 4}
  - cylinder: {center: [8, -2.5, 2], radius: 0.25, height: 4}
  - cylinder: {center: [20, 2.5, 2], radius: 0.25, height: 4}
  - cylinder: {center: [16, -2.5, 2], radius: 0.25, height: 4}
  - cylinder: {center: [28, 2.5, 2], radius: 0.25, height: 4}
  - cylinder: {center: [24, -2.5, 2], radius: 0.25, height: 4}
  - cylinder: {center: [36, 2.5, 2], radius: 0.25, height: 4}
  - cylinder: {center: [32, -2.5, 2], radius: 0.25, height: 4}
  - cylinder: {center: [44, 2.5, 2], radius: 0.25, height: 4}
  - cylinder: {center: [40, -2.5, 2], radius: 0.25, height: 4}
  - cylinder: {center: [52, 2.5, 2], radius: 0.25, height: 4}
  - cylinder: {center: [48, -2.5, 2], radius: 0.25, height: 4}
  - cylinder: {center: [60, 2.5, 2], radius: 0.25, height: 4}
  - cylinder: {center: [56, -2.5, 2], radius: 0.25, height: 4}
