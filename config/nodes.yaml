# The nodes' parameters. To change some, put those alone in a file of the same shape, and pass
# params:=FILE to `ros2 launch`, or --params FILE to `sim2real run`.
# What belongs to a model of robot is in its profile, under robots/. A driver's own parameters go
# under /**/hardware_driver, and its page of the manual lists them.

# For every node. These can tighten the profile's limits, and never loosen them.
/**:
  ros__parameters:
    torque_limit: [.inf]  # N·m: one value, or one for each joint in the profile's order
    speed_limit: [.inf]  # rad/s, likewise
    goal_limit: [.inf]  # one value, or vx and vy in m/s and yaw rate in rad/s
    cmd_vel_stamped: false  # whether the view and a course send TwistStamped; either type is heard
    frame_prefix: auto  # before the name of each frame; auto is the namespace, and "" is none
    odom_frame: auto  # auto is odom, with the prefix
    global_tf: true  # /tf and /tf_static; false is tf and tf_static in the namespace
    gamepad: xbox  # the map of the pad on joy: a name under gamepads/, or a file
    image_topic: camera/image_raw  # sensor_msgs/Image; the CameraInfo is beside it
    image_topics: []  # CAMERA=TOPIC for each named camera that is not on camera/CAMERA/image_raw
    scan_topic: height_map  # sensor_msgs/PointCloud2: a mapper's ground, for a policy that scans it
    scan_odom_topic: ""  # the Odometry that the mapper uses, if its maps are in a fixed frame
    pose_topic: mocap/pose  # geometry_msgs/PoseStamped: a motion capture, for a robot that flies
    trust_pose_stamps: true  # false if its clock is not this computer's
    depth_topic: depth/image_rect_raw  # sensor_msgs/Image, for depth:=true; the CameraInfo is beside it

/**/sim_bridge:
  ros__parameters:
    real_time_factor: 1.0  # the fastest that simulated time may run; 0 is as fast as it can
    field_robot: -1  # the number of a field robot; -1 is the nominal one
    hanging: false  # hold the base in the air

/**/camera_input:
  ros__parameters:
    trust_image_stamps: true  # a stamp of the last hour tells a frame's age; false for a clock that is off

/**/scan_input:
  ros__parameters:
    trust_scan_stamps: true  # likewise, for the maps and their odometry

/**/depth_input:
  ros__parameters:
    trust_depth_stamps: true  # likewise

/**/recorder:
  ros__parameters:
    image_budget: 5.0  # MB/s of the camera's own frames, beyond which some are left out; 0 is none

/**/policy:
  ros__parameters:
    goal_timeout: 0.5  # s of silence on cmd_vel, after which the goal goes to zero

/**/view:
  ros__parameters:
    port: 8642  # on 127.0.0.1; the next free one is taken
