"""All metadata is here, not in pyproject.toml, so that one folder serves both pip and colcon."""

from pathlib import Path

from setuptools import find_packages, setup

NODES = [path.parent.name for path in sorted(Path("src/sim2real/nodes").glob("*/__main__.py"))]
SHARED = sorted(
    path for folder in ("config", "launch", "models") for path in Path(folder).rglob("*.*")
)

MESHES = ["charset-normalizer", "pycollada>=0.8", "trimesh>=5"]  # trimesh imports the other two
PYBULLET = [*MESHES, "pybullet>=3.2.5", "scipy>=1.8"]
MUJOCO = [*MESHES, "mujoco>=4.2", "scipy>=1.8"]
IMPORT = ["onnx>=1.15"]
REPORT = ["plotly>=6", "pillow>=10.1"]
TRAIN = [*MUJOCO, *IMPORT, "rsl-rl-lib>=6.1,<7", "tensorboard>=2.16", "torch>=2.6"]

setup(
    name="sim2real",
    version="0.1.0",
    description="Take a learned control policy from simulation to a robot and back, on ROS 2",
    license="Apache-2.0",
    python_requires=">=3.10",
    package_dir={"": "src"},
    packages=find_packages("src"),
    package_data={"sim2real": ["py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/sim2real"]),
        ("share/sim2real", ["package.xml"]),
        *(
            (f"share/sim2real/{path.parent}", [str(path)])
            for path in SHARED
            if path.suffix != ".pyc"
        ),
    ],
    # What runs on a robot: neither torch nor MuJoCo.
    install_requires=[
        "lz4",
        "mcap>=1.5",
        "numpy>=1.24",
        "onnxruntime>=1.17",
        "pydantic>=2.7",
        "pyserial>=3.5",
        "rich>=13",
        "rosbags>=0.10",
        "ruamel.yaml>=0.17",
        "webencodings",
        "xacro>=2.1",
        "zstandard",
    ],
    extras_require={
        # Community wheels of ROS 2 Jazzy, for Linux x86-64 machines without a ROS 2 installation.
        "ros": [
            "ros-rclpy[fastrtps]==7.1.6",
            "ros-diagnostic-msgs==5.3.6",
            "ros-nav-msgs==5.3.6",
            "ros-sensor-msgs==5.3.6",
            "ros-std-srvs==5.3.6",
        ],
        "go2": ["cyclonedds>=0.10.2"],
        "g1": ["cyclonedds>=0.10.2"],
        "crazyflie": ["cflib>=0.1.34"],  # GPL-3, and so never a requirement of the rest
        "panda": [
            "example-robot-data>=6,<7",
            "pylibfranka>=0.21.3,<0.22; sys_platform == 'linux' and platform_machine == 'x86_64'",
        ],
        "leap": ["dynamixel-sdk>=4,<5"],
        "so101": ["example-robot-data>=6,<7"],
        "navigate": ["scipy>=1.8"],
        "meshes": MESHES,
        "pybullet": PYBULLET,
        "mujoco": MUJOCO,
        "import": IMPORT,
        "report": REPORT,
        "video": [*REPORT[1:], "av>=12", "example-robot-data>=6,<7"],
        "lerobot": [*IMPORT, *REPORT[1:], "av>=12", "pyarrow>=15", "safetensors>=0.4"],
        "view": [*MESHES, *REPORT[1:], "example-robot-data>=6,<7", "viser>=1.1,<1.2"],
        "train": TRAIN,
        "gpu": [*TRAIN, "mujoco-warp>=4.2,<4.3"],
        "dev": [
            "build",
            "franky-sim; sys_platform == 'linux' and platform_machine == 'x86_64'",
            "hypothesis",
            "import-linter",
            "mypy",
            "playwright",
            "psutil",
            "pytest",
            "pytest-cov",
            "pytest-xdist",
            "ruff",
            "setuptools>=70.1",
        ],
    },
    entry_points={
        "console_scripts": [
            "sim2real = sim2real.cli.main:main",
            *(f"{node} = sim2real.nodes.{node}.__main__:main" for node in NODES),
        ]
    },
)
