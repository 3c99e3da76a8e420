# Every setting and its default. Your files (--config, or config:= at launch) are laid over this one,
# so they need only what differs. Lengths are metres; odom is ENU and the body is FLU.

seed: 0

vehicle:
  radius_m: 0.25              # From the centre to the propeller tips.
  mass_kg: 1.5
  drag_per_s: 0.15            # Deceleration per m/s of airspeed.

limits:
  speed_m_s: 2.0
  acceleration_m_s2: 2.5      # Harder, and the camera looks at the ground.
  braking_m_s2: 4.0           # The vehicle must be able to hold this, sideways too.
  vertical_speed_m_s: 1.2     # Under PX4's 1.5 m/s descent limit.
  climb_angle_deg: 20.0       # Under half the camera's vertical field of view.
  yaw_rate_deg_s: 110.0

geofence:                     # Limits the vehicle's centre, in odom.
  min_m: [-20.0, -20.0, 0.0]
  max_m: [20.0, 20.0, 4.0]

camera:
  mount_position_m: [0.1, 0.0, 0.0]   # Of the left lens, from the body's centre.
  mount_rpy_deg: [0.0, 0.0, 0.0]      # Positive pitch looks down.
  field_of_view_deg: [85.0, 54.0]     # The ZED Mini at 720p. Bounds headings and climbs.
  noise_per_m: 0.0057                 # Depth noise is this times depth squared.
  min_range_m: 0.1
  trusted_range_m: 8.0                # Nothing further away is called free.
  airframe_mask: ""                   # A file from `uav-planner mask`, if propellers or legs are in view.

map:
  voxel_m: 0.1
  size_voxels: [160, 160, 40]  # Centred on the vehicle.
  cloud_window_s: 10.0         # The published cloud holds what was seen this recently.

planner:
  name: subpath               # subpath, non-segmented or greedy.
  models: ""                  # A folder written by `uav-planner train`; empty for the shipped models.
  refinement_steps: 6
  greedy_look_ahead_m: 3.0

selector:
  policy: q                   # q; or the baselines shortest and random.
  reward:                     # docs/learning.md defines each term.
    goal: 10.0
    collision: 50.0
    progress: 1.0
    remaining: 0.005
    energy: 1.0
    uncertainty: 2.0
    smoothness: 0.5
    clearance: 1.5

sketch:
  length_m: 3.0               # Of the path that one stroke stands for: 2 to 6.
  adapter: pls                # pls or mlp, both fitted on synthetic strokes; or a file that the console saved.
  fidelity_per_m: 10.0        # Taken off a candidate's Q for each metre that it strays from the stroke.

safety:
  margin_m: 0.07              # Beyond the radius, at rest: pose noise, drift and tracking error.
  margin_per_speed_s: 0.025   # And this much more for each m/s.
  pose_timeout_s: 0.3
  depth_timeout_s: 0.5        # From capture.
  plan_timeout_s: 0.7         # From the capture of the map that the plan was last checked on.
  start_radius_m: 1.0         # The cylinder that is taken to be clear where the stack takes control.
  start_half_height_m: 0.5    # Both grow with a vehicle of over 0.25 m radius.
  no_ceiling_below_m: null    # A height in odom that you vouch is under open sky. See docs/mapping.md.

mission:
  arrival_radius_m: 0.5
  sensor_gap_s: 3.0           # After a longer gap in depth, pose or plans, the task is dropped.
  blocked_timeout_s: 12.0     # Standing still for this long fails the task.
  progress_timeout_s: 60.0    # So does getting no nearer to the goal for this long.

px4:
  namespace: ""               # What comes before /fmu, such as /uav_1.
  takeoff_height_m: 1.5
  takeoff_speed_m_s: 0.8
  landing_speed_m_s: 0.6      # At most 0.6, which stays under 0.7 in gusts: the camera cannot see below.
  battery_reserve: 0.15       # Lands at this share of charge.
  takeoff_battery: 0.25       # Does not arm below this share.
  min_pose_rate_hz: 8.0       # Nor with slower odometry.
  origin: takeoff             # Where odom, and so the geofence, is measured from: takeoff, or px4 for PX4's origin.
  tracking:                   # Feed-forward and feedback added to PX4's own position loop.
    lead_s: 0.15              # PX4's attitude lags by about this.
    acceleration_scale: 1.2   # Offsets the D term of PX4's velocity loop.
    position_gain_per_s2: 6.0
    velocity_gain_per_s: 2.0
    max_correction_m_s2: 3.0

energy:                       # A rotary-wing power model; see docs/learning.md.
  blade_power_w: 30.0
  induced_power_w: 140.0
  tip_speed_m_s: 90.0
  hover_inflow_m_s: 5.5
  drag_area_m2: 0.02
  air_density_kg_m3: 1.225
  compute_idle_w: 5.0
  compute_max_w: 15.0
  compute_utilisation: 0.5
  battery_wh: 74.0

ros:
  depth_topic: /zed/zed_node/depth/depth_registered
  camera_info_topic: /zed/zed_node/depth/camera_info
  odom_frame: odom
  body_frame: base_link
  camera_frame: depth_optical

console:                      # The operator's web page; see docs/console.md.
  host: 127.0.0.1             # Any address but loopback needs a token. 0.0.0.0 is every interface.
  port: 8750                  # 0 for any free port.
  names: []                   # Host names that the page is opened by, such as orin.local. Addresses need no entry.
  link_timeout_s: 1.0         # A page that is silent for this long loses control, and the vehicle hovers.
  stand_off_m: 1.0            # A goal tapped on the image stops this far short of the surface.
  practice_dir: ~/.local/share/uav_planner/practice   # Your strokes, and the adapters fitted to them.

sim:                          # The true vehicle. No stage reads this section.
  radius_m: 0.25
  mass_kg: 1.5
  drag_per_s: 0.15
  motor_lag_s: 0.03
  position_noise_m: 0.02
  velocity_noise_m_s: 0.02
  attitude_noise_deg: 0.5
  drift_share: 0.0            # Of the distance flown.
  link_latency_s: 0.005
  gps: true                   # Without it, PX4 has no Hold or Return.
  px4_parameters: ours        # ours, px4-defaults, or a QGroundControl .params file.
  camera:
    width: 640
    height: 360
    rate_hz: 30.0
    horizontal_fov_deg: 85.0  # Square pixels: 54 degrees vertically.
    latency_s: 0.06
    noise_per_m: 0.0057
    hole_share: 0.02
    min_range_m: 0.1
    max_range_m: 15.0
    mount_error_rpy_deg: [0.0, 0.0, 0.0]   # Added to camera.mount_rpy_deg.
    stamp_error_s: 0.0        # Added to each image's stamp.
    propeller_radius_m: 0.0   # 0 for none in view. Their tips reach sim.radius_m.
    propeller_height_m: 0.03  # Above the lens.
    legs: false
    grass_height_m: 0.0
    nan_for: nothing          # What gives NaN in place of +inf: nothing, sky, or far for all beyond range.
    false_patches_per_s: 0.0  # Over the whole image; those on the sky show.
