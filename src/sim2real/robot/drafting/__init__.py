"""From somebody's URDF, xacro or MJCF to a clean URDF and a first profile: `robot init`."""
