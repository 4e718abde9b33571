"""Path-traces the scenes in a folder's JSON files. Blender runs it for `carry_over.py`."""

import json
import sys
from pathlib import Path

import bpy
from mathutils import Matrix

# Blender's cameras look along -z with y up, where ours look along +z with y down.
_FLIP = Matrix.Diagonal((1, -1, -1, 1))


def add(name: str, data: object) -> bpy.types.Object:
    thing = bpy.data.objects.new(name, data)
    bpy.context.collection.objects.link(thing)
    return thing


def set_up() -> tuple[bpy.types.Object, bpy.types.Object, bpy.types.Material]:
    """Sets up Blender's scene, and returns its camera, its sun and a material.

    The sun is under a dim sky. The material is glossy, and takes a mesh's own colours.
    """
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    scene.render.engine, scene.render.film_transparent = "CYCLES", True
    scene.render.resolution_x = scene.render.resolution_y = 192
    scene.cycles.samples, scene.cycles.use_denoising = 12, False
    scene.world = bpy.data.worlds.new("sky")
    scene.world.color = (0.35, 0.38, 0.42)
    scene.camera = add("camera", bpy.data.cameras.new("camera"))
    sun = add("sun", bpy.data.lights.new("sun", "SUN"))
    sun.data.energy, sun.data.angle = 3, 0.2

    material = bpy.data.materials.new("paint")
    material.use_nodes = True
    nodes = material.node_tree.nodes
    colours = nodes.new("ShaderNodeVertexColor").outputs["Color"]
    material.node_tree.links.new(colours, nodes["Principled BSDF"].inputs["Base Color"])
    return scene.camera, sun, material


def render_all(folder: Path) -> None:
    camera, sun, material = set_up()
    for path in sorted(folder.glob("*.json")):
        job = json.loads(path.read_text())
        mesh = bpy.data.meshes.new("model")
        mesh.from_pydata(job["vertices"], [], job["faces"])
        mesh.color_attributes.new("colours", "FLOAT_COLOR", "CORNER").data.foreach_set(
            "color", job["corner_colours"]
        )
        mesh.materials.append(material)
        model = add("model", mesh)
        for number, view in enumerate(job["views"]):
            camera.matrix_world = Matrix(view["camera"]).inverted() @ _FLIP
            camera.data.lens = camera.data.sensor_width * view["lens"]
            sun.matrix_world = Matrix(view["sun"]).inverted() @ _FLIP
            bpy.context.scene.render.filepath = str(folder / f"{path.stem}-{number}.png")
            bpy.ops.render.render(write_still=True)
        bpy.data.objects.remove(model)


render_all(Path(sys.argv[-1]))
