name: diffpath
model_format: 1
map_format: 1
voxel_m: 0.1
onnx_sha256: 1a0744163fe095749ea9dd0d9a75aa36fc72726c7eea04611b6e28b5ef0349c6
command: uav-planner train
data:
  source: random manoeuvres eased round the true obstacles, with simulated noisy depth
  strokes: synthetic, in the styles convention, lowered, flick, shaky
  worlds: 100
  depth_images: 6843
  paths: 20529
  paths_by_kind:
    straight: 6201
    curve: 2889
    bulge: 6914
    slalom: 1102
    sharp turn: 2181
    U-turn: 1242
    climb: 1747
    descent: 1657
    over: 2776
    under: 1836
    longer way round: 2853
  steps: 1500
  paths_per_step: 96
  parameters: 515915
  ddim_levels:
  - 850
  - 400
scores: {}
