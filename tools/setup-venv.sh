#!/bin/sh
# usage: setup-venv.sh VENV EXTRAS
# Installs this checkout into VENV, on a sourced ROS 2 if there is one and on wheels otherwise.
set -eu
venv=$1 extras=$2

refuse() {
    printf '%s\n' "$@" >&2
    exit 2
}

# Prints the first interpreter for which the Python expression $1 holds.
find_python() {
    for python in ${PYTHON:-python3.11 python3.12 python3 python3.10}; do
        if "$python" -c "import sys; assert $1" 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    return 1
}

if [ -n "${ROS_DISTRO:-}" ]; then
    source=$ROS_DISTRO options=--system-site-packages
    python=$(find_python "sys.version_info >= (3, 10) and __import__('rclpy.node')") || refuse \
        "ROS 2 $ROS_DISTRO is sourced, but no Python 3.10 or later here imports its rclpy." \
        "Name the one that it was built for (make PYTHON=/usr/bin/python3), or use a shell without it."
else
    source=wheels options="" extras=$extras,ros
    [ "$(uname -sm)" = "Linux x86_64" ] || refuse \
        "No ROS 2 is sourced, and its wheels exist only for Linux x86-64, not for $(uname -sm)." \
        "Install ROS 2 Jazzy and source its setup.bash, or build the Dockerfile."
    python=$(find_python "(3, 11) <= sys.version_info[:2] <= (3, 12)") || refuse \
        "No ROS 2 is sourced, and no Python 3.11 or 3.12 was found for its wheels." \
        "Install one (make PYTHON=/path/to/python3.11 names it), or source ROS 2."
fi

# The pins are for Python 3.11 and later, which MuJoCo needs too.
pins="--constraint constraints.txt"
if ! "$python" -c "import sys; assert sys.version_info >= (3, 11)" 2>/dev/null; then
    pins="numpy<2"
    case $extras in *train*) refuse \
        "Training and the tests need MuJoCo, and so Python 3.11, but ROS 2 $source is on an older one." \
        "Run this in a shell without ROS 2 sourced. The demo and the robot's nodes work as it is." ;;
    esac
fi

if [ -f "$venv/ros-source" ] && [ "$(cat "$venv/ros-source")" != "$source" ]; then
    refuse "$venv was made for ROS 2 from '$(cat "$venv/ros-source")', not '$source'. Run: make clean"
fi
if [ ! -x "$venv/bin/pip" ]; then
    "$python" -m venv $options "$venv" || refuse \
        "$python cannot make a virtual environment. On Debian and Ubuntu: apt install python3-venv"
fi
echo "$source" >"$venv/ros-source"
touch "$venv/COLCON_IGNORE"
echo "Installing into $venv with $python and ROS 2 from: $source. The first time takes a few minutes."
"$venv/bin/pip" install --quiet $pins --editable ".[$extras]"
