# The robot's nodes and the PyBullet dry run, on ROS 2 Jazzy. It holds neither torch nor MuJoCo.
FROM ros:jazzy

# PyBullet has no wheel for this image's Python, so it is compiled.
RUN apt-get update \
    && apt-get install -y --no-install-recommends build-essential python3-dev python3-venv \
    && rm -rf /var/lib/apt/lists/*

ARG EXTRAS=pybullet,go2
WORKDIR /ws
COPY . src/sim2real
RUN python3 -m venv --system-site-packages /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir -c src/sim2real/constraints.txt "./src/sim2real[$EXTRAS]"
RUN . /opt/ros/jazzy/setup.sh && colcon build --packages-select sim2real

# `ros2` runs on the system's Python, which finds the dependencies through PYTHONPATH.
ENV PATH=/opt/venv/bin:$PATH PYTHONPATH=/opt/venv/lib/python3.12/site-packages
ENTRYPOINT ["/bin/bash", "-c", "source /ws/install/setup.bash && exec \"$@\"", "--"]
CMD ["ros2", "launch", "sim2real", "sim.launch.py"]
