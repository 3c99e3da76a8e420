rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 700000005
  files:
  - duration:
      nanoseconds: 700000005
    message_count: 528
    path: step_log.mcap
    starting_time:
      nanoseconds_since_epoch: 1000000000000
  message_count: 528
  relative_file_paths:
  - step_log.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1000000000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 1
    topic_metadata:
      name: /uav_planner/log/header
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/String
      type_description_hash: 
        RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
  - message_count: 188
    topic_metadata:
      name: /uav_planner/log/step
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/String
      type_description_hash: 
        RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
  - message_count: 71
    topic_metadata:
      name: /uav_planner/log/vehicle_odometry
      offered_qos_profiles: ''
      serialization_format: cdr
      type: uav_planner_log/msg/AbridgedVehicleOdometry
      type_description_hash: 
        RIHS01_a93ea4b130dc0e3313091fc1d03f44b087eddf2fd1d0bf5925bde0feadd26529
  - message_count: 36
    topic_metadata:
      name: /uav_planner/log/vehicle_local_position
      offered_qos_profiles: ''
      serialization_format: cdr
      type: uav_planner_log/msg/AbridgedVehicleLocalPosition
      type_description_hash: 
        RIHS01_7b78152c3e06d26fe0578a5a01550ef8be108e90ecb198b5f6b72a6f04640885
  - message_count: 2
    topic_metadata:
      name: /uav_planner/log/vehicle_control_mode
      offered_qos_profiles: ''
      serialization_format: cdr
      type: uav_planner_log/msg/AbridgedVehicleControlMode
      type_description_hash: 
        RIHS01_239ce7d8ee9c4484be848121c8f7d1b3eb0eff06b4446bc1ab2ee94f5bf9162e
  - message_count: 2
    topic_metadata:
      name: /uav_planner/log/vehicle_status
      offered_qos_profiles: ''
      serialization_format: cdr
      type: uav_planner_log/msg/AbridgedVehicleStatus
      type_description_hash: 
        RIHS01_1384cf72098ea981f8c857f27b72159feab6f93d486755fd74512b0bba5516f7
  - message_count: 1
    topic_metadata:
      name: /uav_planner/log/vehicle_land_detected
      offered_qos_profiles: ''
      serialization_format: cdr
      type: uav_planner_log/msg/AbridgedVehicleLandDetected
      type_description_hash: 
        RIHS01_01690ee3fd913e9b854446e7c66981e2d95dd4b5ecb79f4bec3c2600c13f75b1
  - message_count: 1
    topic_metadata:
      name: /uav_planner/log/battery_status
      offered_qos_profiles: ''
      serialization_format: cdr
      type: uav_planner_log/msg/AbridgedBatteryStatus
      type_description_hash: 
        RIHS01_e31e55732198a9f2d14706c5da9b042ec0879c4a93a77595ef6013311f07fb31
  - message_count: 4
    topic_metadata:
      name: /uav_planner/depth_status
      offered_qos_profiles: ''
      serialization_format: cdr
      type: uav_planner_msgs/msg/DepthStatus
      type_description_hash: 
        RIHS01_637ea77553350a05c43ee7deda448a50b95a55ab1a824860329fae6b698becb4
  - message_count: 8
    topic_metadata:
      name: /uav_planner/task
      offered_qos_profiles: ''
      serialization_format: cdr
      type: uav_planner_msgs/msg/Task
      type_description_hash: 
        RIHS01_1c3a2292efcbe81302e156d7a9d7645611d120423dbe9f21dfbce6c8ac622f04
  - message_count: 36
    topic_metadata:
      name: /uav_planner/filter_status
      offered_qos_profiles: ''
      serialization_format: cdr
      type: uav_planner_msgs/msg/FilterStatus
      type_description_hash: 
        RIHS01_055ccd72529b4ca3c83cf6a7465fad817eb78c99899859106e4fe12853a331ff
  - message_count: 36
    topic_metadata:
      name: /uav_planner/vehicle_state
      offered_qos_profiles: ''
      serialization_format: cdr
      type: uav_planner_msgs/msg/VehicleState
      type_description_hash: 
        RIHS01_b8adbb6943d768704889ad30e248a00cdef5797aebf6a8edd0145feab6a8d546
  - message_count: 35
    topic_metadata:
      name: /uav_planner/log/offboard_control_mode
      offered_qos_profiles: ''
      serialization_format: cdr
      type: uav_planner_log/msg/AbridgedOffboardControlMode
      type_description_hash: 
        RIHS01_f7c342eb406f8215737798f78901a0cd0558bf996641a3862a0d657cf9ba1dcb
  - message_count: 35
    topic_metadata:
      name: /uav_planner/log/trajectory_setpoint
      offered_qos_profiles: ''
      serialization_format: cdr
      type: uav_planner_log/msg/AbridgedTrajectorySetpoint
      type_description_hash: 
        RIHS01_3d1c6f2a8dfa379cab768d0df0720ee8c78e0f7a53e0441e5bc55032e81e1218
  - message_count: 7
    topic_metadata:
      name: /uav_planner/intrinsics
      offered_qos_profiles: ''
      serialization_format: cdr
      type: uav_planner_msgs/msg/Intrinsics
      type_description_hash: 
        RIHS01_6b9d399904c26605db7f2f2755e17758f42ea44034a9c7fbf2aee7af1cf1204b
  - message_count: 7
    topic_metadata:
      name: /uav_planner/depth_image
      offered_qos_profiles: ''
      serialization_format: cdr
      type: uav_planner_msgs/msg/DepthImage
      type_description_hash: 
        RIHS01_343edeedbb468c5affc26d6e7a897d47d436af214b87a13abecaac029e83c963
  - message_count: 1
    topic_metadata:
      name: /uav_planner/request
      offered_qos_profiles: ''
      serialization_format: cdr
      type: uav_planner_msgs/msg/Request
      type_description_hash: 
        RIHS01_40ff08194dcbad2c517c2c0c8ca63102e27a0beda76c86fec00b9b8be713246f
  - message_count: 6
    topic_metadata:
      name: /uav_planner/depth_frame
      offered_qos_profiles: ''
      serialization_format: cdr
      type: uav_planner_msgs/msg/DepthFrame
      type_description_hash: 
        RIHS01_455da9b92d1f32bf22c57909cfb5bdbbf9b91c4e24f78feeb1d00922f0f6df5d
  - message_count: 6
    topic_metadata:
      name: /uav_planner/local_map
      offered_qos_profiles: ''
      serialization_format: cdr
      type: uav_planner_msgs/msg/LocalMap
      type_description_hash: 
        RIHS01_14fb6c24d546fe65fd3106c8901f2993a339175ffee49fed9fa9d989d1c5f9a4
  - message_count: 2
    topic_metadata:
      name: /uav_planner/cloud
      offered_qos_profiles: ''
      serialization_format: cdr
      type: uav_planner_msgs/msg/Cloud
      type_description_hash: 
        RIHS01_bea8fd2808c9542c503d7cbf84291b7bf822c4ff7a3d62f4fcdfee593ee9c445
  - message_count: 9
    topic_metadata:
      name: /uav_planner/candidates
      offered_qos_profiles: ''
      serialization_format: cdr
      type: uav_planner_msgs/msg/Candidates
      type_description_hash: 
        RIHS01_f2bf59bd0ff2f48ecd2dbfc0bc0c82b0ecf4cd446f79e4011648239992a90ea1
  - message_count: 9
    topic_metadata:
      name: /uav_planner/plan
      offered_qos_profiles: ''
      serialization_format: cdr
      type: uav_planner_msgs/msg/Plan
      type_description_hash: 
        RIHS01_14ac2f548886a20901fdf0905e13fb18f40471e868d6822d6433557acbaa3460
  - message_count: 25
    topic_metadata:
      name: /uav_planner/trajectory
      offered_qos_profiles: ''
      serialization_format: cdr
      type: uav_planner_msgs/msg/Trajectory
      type_description_hash: 
        RIHS01_0585c4dd1f85ad8375a4c2e7ece9a5324b8d735e9a7e9872519572d19e035679
  version: 8
