"""From somebody's URDF to a clean one and a first profile: `sim2real robot init`."""
