name: diffpath
model_format: 1
map_format: 1
voxel_m: 0.1
onnx_sha256: 1da7b70dfc57bf00b6208adfa390d706e55497aea1fec1804cf31fe432e462c8
command: uav-planner train
data:
  source: random manoeuvres eased round the true obstacles, with simulated noisy depth
  strokes: synthetic, in the styles convention, lowered, flick, shaky
  worlds: 400
  depth_images: 27424
  paths: 82272
  paths_by_kind:
    straight: 24936
    curve: 10433
    bulge: 25194
    slalom: 4408
    sharp turn: 6793
    U-turn: 4335
    hook: 6173
    climb: 7034
    descent: 6853
    over: 10737
    under: 7419
    longer way round: 10860
  steps: 16000
  paths_per_step: 96
  parameters: 515915
  ddim_levels:
  - 850
  - 400
scores:
  paths: 2700
  collision_share: 0.012
  path_distance_m2: 2.356
  median_path_distance_m2: 0.952
