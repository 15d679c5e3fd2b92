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
    && /opt/venv/bin/pip install --no-cache-dir -c src/sim2real/constraints.txt \
        "./src/sim2real${EXTRAS:+[$EXTRAS]}"
RUN . /opt/ros/jazzy/setup.sh && colcon build --packages-select sim2real

# `docker exec` skips the entry point, so these two commands and a shell source ROS themselves.
RUN mkdir /opt/sourced \
    && for program in /opt/venv/bin/sim2real /opt/ros/jazzy/bin/ros2; do \
        printf '#!/bin/bash\nsource /ws/install/setup.bash && exec %s "$@"\n' $program \
            > /opt/sourced/${program##*/}; \
    done \
    && chmod +x /opt/sourced/* \
    && echo 'source /ws/install/setup.bash' >> /etc/bash.bashrc

# `ros2` runs on the system's Python, which finds the dependencies through PYTHONPATH.
ENV PATH=/opt/sourced:/opt/venv/bin:$PATH PYTHONPATH=/opt/venv/lib/python3.12/site-packages
ENTRYPOINT ["/bin/bash", "-c", "source /ws/install/setup.bash && exec \"$@\"", "--"]
CMD ["ros2", "launch", "sim2real", "sim.launch.py"]
