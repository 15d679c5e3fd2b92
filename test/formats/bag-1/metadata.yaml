rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data:
    sim2real.contract: '{"robot": "é"}'
    sim2real.format: '1'
    sim2real.policy_sha256: 00ff
    sim2real.profile: "name: x\n# a: b\n"
    sim2real.urdf: <robot/>
  duration:
    nanoseconds: 200
  files:
  - duration:
      nanoseconds: 200
    message_count: 3
    path: bag-1_0.mcap
    starting_time:
      nanoseconds_since_epoch: 100
  message_count: 3
  relative_file_paths:
  - bag-1_0.mcap
  ros_distro: jazzy
  starting_time:
    nanoseconds_since_epoch: 100
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 3
    topic_metadata:
      name: /safety/mode
      offered_qos_profiles: '- {history: 1, depth: 10, reliability: 1, durability:
        1, deadline: {sec: 9223372036, nsec: 854775807}, lifespan: {sec: 9223372036,
        nsec: 854775807}, liveliness: 1, liveliness_lease_duration: {sec: 9223372036,
        nsec: 854775807}, avoid_ros_namespace_conventions: false}'
      serialization_format: cdr
      type: std_msgs/msg/String
      type_description_hash: 
        RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
  version: 8
