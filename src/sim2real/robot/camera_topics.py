"""Where a camera's frames are, in a graph and in a bag. A contract's `camera` has no name."""


def raw_topic(camera: str) -> str:
    """Its driver's, unless a parameter names another."""
    return f"camera/{camera}/image_raw" if camera else "camera/image_raw"


def info_topic(raw: str) -> str:
    """By convention the CameraInfo is beside the frames."""
    folder, slash, _ = raw.rpartition("/")
    return f"{folder}{slash}camera_info"


def seen_topic(camera: str) -> str:
    """The frames as a policy gets them: cropped and shrunk as its contract says."""
    return f"policy/image/{camera}" if camera else "policy/image"
