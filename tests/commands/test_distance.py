import json
from pathlib import Path

import laspy
import numpy as np
import pypcd4
import pytest
import trimesh
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from support import cut_in_half, refusal, ssl_net, twins

from ssl_net.files.clouds import read_cloud_or_mesh

POINTS = np.array([[1.5, -2, 3], [0.25, 5e-3, 6], [7, 8, -9]])
ROWS = ["1.5 -2 3", "0.25 5e-3 6", "7 8 -9"]


def table(header="", row=lambda text: text, end="\n"):
    return header + "".join(row(text) + end for text in ROWS)


@pytest.fixture
def distance(capsys):
    def run(*arguments):
        capsys.readouterr()
        ssl_net("distance", *arguments, "--json")
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.xyz", table()),
        ("A.XYZ", table("\ufeff# A scan\r\n\r\n", lambda row: f"  {row} 0 0 1", "\r\n")),
        ("a.pts", table("3\n", lambda row: f"{row} -99 255 0 0")),
        ("a.tsv", table("//X\tY\tZ\n", lambda row: row.replace(" ", "\t"))),
        ("a.csv", table("Scan 2,,\nx,y,z\n", lambda row: row.replace(" ", ", ")) + ",,\n"),
        ("a.csv", table("x;y;z\n", lambda row: row.replace(" ", ";").replace(".", ","))),
        ("a.csv", table(',"x","y","z"\n', lambda row: "0," + row.replace(" ", ","))),
        ("a.csv", table("name,x,y,z\n", lambda row: "corner," + row.replace(" ", ","))),
        ("a.csv", table("z,y,x\n", lambda row: ",".join(row.split()[::-1]))),
        ("a.txt", table("# intensity x y z\n", lambda row: f"9 {row}")),
        ("a.txt", table("# The columns are x y z\n# in metres\n")),
        ("a.csv", table("0,1,2\n", lambda row: row.replace(" ", ","))),
        ("a.csv", table("", lambda row: row.replace(" ", " ,"))),
        ("a.csv", table(",0,1,2\n", lambda row: "0," + row.replace(" ", ","))),
        (
            "a.csv",
            table("p,Points:0,Points:1,Points:2\n", lambda row: "9," + row.replace(" ", ",")),
        ),
        ("a.txt", table("id Easting Northing Elev\n", lambda row: f"9 {row}")),
        ("a.txt", table("t X [mm] Y [mm] Z [mm]\n", lambda row: f"9 {row}")),
        ("a.csv", table("t,pos_x,pos_y,pos_z,nx\n", lambda row: f"9 {row} 1".replace(" ", ","))),
        ("a.csv", table("a,b,c,red\n", lambda row: f"{row} 1".replace(" ", ","))),
        ("a.csv", table("2024 Hall 3;;\nx;y;z\n", lambda row: row.replace(" ", ";")) + "The end"),
        ("a.csv", table("x,y,z\n", lambda r: f'"{r}"'.replace(".", ",").replace(" ", '","'))),
        ("a.txt", table("n x y z\n", lambda row: f"P {row}") + "Total 8.75 6.005 0\n"),
        ("a.txt", table("", lambda row: f"{row}\t255\t0\t0")),
        ("a.tsv", table("", lambda row: "Scan 2\t" + row.replace(" ", "\t"))),
        ("a.asc", table("//X Y Z R G B\n", lambda row: f"{row} 1 2 3")),
        ("a.pts", f"2\n{ROWS[0]}\n{ROWS[1]}\n1\n{ROWS[2]}\n"),
        ("a.xyz", "nan nan nan\n" + table()),
        ("a.obj", table("", lambda row: f"v {row}")),
        ("a.off", table("OFF\n3 0 0\n")),
    ],
)
def test_text_as_people_save_it(name, text):
    Path(name).write_text(text, newline="")
    assert_allclose(read_cloud_or_mesh(Path(name)), POINTS)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252", "shift_jis"])
def test_a_table_in_any_encoding(encoding):
    Path("a.txt").write_text(table("x y z \u00b0C\n", lambda row: f"{row} 20"), encoding)
    assert_allclose(read_cloud_or_mesh(Path("a.txt")), POINTS)


@pytest.mark.parametrize(
    "row", ['"1,234.5",(2),3', "1.234,5;2-;3", "1 234,5\t\u22122\t3", "1'234.5;-2;\uff13"]
)
def test_numbers_formatted_for_people(row):
    Path("a.csv").write_text(row, "utf-8")
    assert_allclose(read_cloud_or_mesh(Path("a.csv")), [(1234.5, -2, 3)])


def test_transposed_clouds_further_columns_and_unlabelled_totals():
    points = np.random.default_rng(0).random((40, 3))
    np.savetxt("rows.txt", points.T)
    np.save("rows.npy", points.T)
    np.save("colours.npy", np.hstack([points, -points]))
    np.savetxt("total.csv", [*points, points.sum(axis=0)], delimiter=",")
    for path in Path().iterdir():
        assert_allclose(read_cloud_or_mesh(path), points)


def test_points_that_a_scanner_did_not_see_are_counted(capsys):
    np.save("a.npy", np.insert(POINTS, [0, 2], np.nan, axis=0))
    assert_allclose(read_cloud_or_mesh(Path("a.npy")), POINTS)
    assert "Left out 2 of the 5 points in a.npy" in capsys.readouterr().err


@pytest.mark.parametrize("form", ["las", "laz", "ascii", "binary", "binary_compressed"])
def test_scans_keep_map_coordinates_and_are_refused_when_cut_off(form):
    points = np.random.default_rng(0).random((400, 3)).round(3) + 5734121
    if form in ("las", "laz"):
        header = laspy.LasHeader()
        header.offsets, header.scales = points.min(axis=0), np.full(3, 1e-3)
        scan = laspy.LasData(header)
        scan.xyz = points
        scan.write(path := Path(f"a.{form}"))
    else:
        scan = pypcd4.PointCloud.from_points(points, ("x", "y", "z"), (np.float64,) * 3)
        scan.save(path := Path("a.pcd"), pypcd4.Encoding(form))
    if form == "ascii":
        path.write_text(path.read_text().replace("SIZE 8 8 8", "SIZE 4 4 4"))
    assert_allclose(read_cloud_or_mesh(path), points, rtol=0, atol=1e-6)
    cut_in_half(path)
    assert path.name in refusal("distance", path.name, path.name)


def test_binary_formats():
    np.save("a.fields.npy", np.rec.fromarrays(POINTS.T[::-1], names="z,y,x"))
    np.savez("a.coords.npz", R=POINTS[0], coords=POINTS)
    np.save("a.npy", POINTS[None])
    np.savez("a.npz", normals=-POINTS, points=POINTS)
    for name in ("a.ply", "a.glb"):
        trimesh.PointCloud(POINTS).export(name)
    for path in Path().glob("a.*"):
        assert_allclose(read_cloud_or_mesh(path), POINTS, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.xyz", "", "no rows"),
        ("a.xyz", "1 2 3\n4 5", "rows of x, y and z"),
        ("a.xyz", "1 b 3\n4 5 6", "rows of x, y and z"),
        ("a.xyz", "nan 2 3\n4 5 6", "point 1 of a.xyz is not finite"),
        ("a.pts", table("4\n"), "cut off"),
        ("a.csv", "0,1,2,3\n1,4,5,6", "counts the rows"),
        ("a.csv", "1,5,2,5,3,5\n7,8,9", "as many"),
        ("a.txt", "id x y z\n7 8 1 2 3", "one name for each column"),
        ("a.csv", "1,2,3\n#DIV/0!,5,6", "#DIV/0!"),
        ("a.e57", "", "must end in"),
        ("a.las", "", "cannot read"),
        ("a.pcd", "", "a.pcd"),
        ("a.csv", "heat,a,b,c\n5,1,2,3\n2,4,5,6", "name x, y and z"),
        ("a.csv", "x,y,z,x\n5,1,2,3", "an axis twice"),
        ("a.csv", 'x,y,z\n"1,234",2,3', "decimals or thousands"),
        ("a.csv", "x,y,z\n1,5,2,5,3,5", "as many"),
        ("a.csv", "x,y,z\n1,,3\n4,5,6", "point 1 of a.csv is not finite"),
        ("a.csv", "".join(f"{n * n},1.5,2,3\n" for n in range(12)), "counts the rows"),
        ("a.step", "", "CAD"),
        ("a.obj", "", "no surface"),
        ("a.npy", "", "cut off"),
    ],
)
def test_bad_files_are_refused_by_name(name, text, words):
    Path(name).write_text(text)
    message = refusal("distance", name, name)
    assert name in message
    assert words in message


def test_bad_arrays_and_cut_off_clouds_are_refused():
    np.save("pickled.npy", np.array([{}]))
    np.save("header.npy", POINTS)
    Path("header.npy").write_bytes(Path("header.npy").read_bytes().replace(b"}", b" "))
    np.save("columns.npy", np.zeros((3, 9)))
    for encoding in ("ascii", "binary"):
        trimesh.PointCloud(twins.clouds(0, 99)).export(f"{encoding}.ply", encoding=encoding)
        cut_in_half(Path(f"{encoding}.ply"))
    for path in Path().iterdir():
        assert path.name in refusal("distance", path.name, path.name)
    assert "give B" in refusal("distance", "columns.npy")
    assert "missing.ply" in refusal("distance", "missing.ply", "missing.ply")


def test_clouds_are_scored_as_they_are(distance, capsys):
    a, b = np.float64(twins.clouds(0, 2, 200)) + 4e6
    for name, points in {"a": a, "b": b, "fewer": b[:50]}.items():
        np.save(name, points)
    found = distance("a.npy", "b.npy")
    assert_allclose(found["cd"], twins.chamfer(a, b), rtol=1e-5)
    assert_allclose(found["cd_squared"], twins.chamfer(a, b, 2), rtol=1e-5)
    assert_allclose([found["emd"], found["emd_lower_bound"]], twins.emd(a, b), rtol=1e-4)
    uneven = distance("a.npy", "fewer.npy")
    assert uneven["emd"] is None
    assert uneven["a_to_b"] > found["a_to_b"]
    ssl_net("distance", "a.npy", "fewer.npy")
    assert "it needs clouds of equal size" in capsys.readouterr().out
    assert "needs 1024 points" in refusal("distance", "a.npy", "b.npy", "--align")


def test_meshes_are_sampled_and_aligned_on_request(distance):
    box = trimesh.creation.box((1, 0.5, 0.3))
    box.export("truth.stl")
    turned = Rotation.from_euler("x", 12, degrees=True).apply(box.vertices)
    trimesh.Trimesh(20 * turned + 100, box.faces).export("moved.obj")
    floor = distance("truth.stl", "truth.stl", "--align")
    assert 3 < floor["cd"] < 5
    assert_allclose(distance("moved.obj", "truth.stl", "--align")["cd"], floor["cd"], rtol=0.05)
    apart = distance("moved.obj", "truth.stl")
    assert apart["a"] == {"file": "moved.obj", "kind": "mesh", "points": 2048}
    assert_allclose(apart["emd"], 100 * np.sqrt(3), rtol=0.01)


def test_other_papers_metrics_in_the_files_units_and_normalised(distance):
    np.save("a.npy", [[0.0, 0, 0], [10, 0, 0], [0, 11, 0], [0, 0, 5]])
    np.save("b.npy", [[0.0, 0, 0], [10, 0, 0], [0, 10, 0]])
    found = distance("a.npy", "b.npy", "--thresholds=0.5,2")
    keys = ("hausdorff", "precision@0.5", "recall@0.5", "precision@2", "recall@2", "fscore@2")
    assert_allclose([found[key] for key in keys], [5, 1 / 2, 2 / 3, 3 / 4, 1, 6 / 7])
    assert distance("a.npy", "b.npy", "--points=3")["emd"] is not None
    assert "give --points=3 or fewer" in refusal("distance", "a.npy", "b.npy", "--points=4")

    # Once centred and scaled, the ends of one line are half a diagonal from those of the other.
    np.save("x.npy", [[0.0, 0, 0], [8, 0, 0]])
    np.save("y.npy", [[5.0, 0, 0], [5, 3, 0]])
    found = distance("x.npy", "y.npy", "--align", "--noicp", "--points=2", "--metrics=all")
    keys = ("cd", "cd_squared", "hausdorff")
    assert_allclose([found[key] for key in keys], [100 * 2**0.5, 1000, 100 * 0.5**0.5], rtol=1e-5)
    assert found["protocol"].startswith("not the paper's (2 points")
