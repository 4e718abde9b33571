"""The wheel is pure Python. It carries `custom_ops/` as data, to be compiled where it runs."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["ssl_net*"]), "ssl_net.custom_ops"],
    package_dir={"ssl_net.custom_ops": "custom_ops"},
    package_data={
        "ssl_net.custom_ops": ["**/*.cc", "**/*.cu", "**/*.cuh", "**/*.h"],
        "ssl_net": ["shipped/NOTICE", "shipped/run.json", "shipped/start/*"],
        "ssl_net.segmentation": ["saliency.npy"],
    },
    include_package_data=False,
)
