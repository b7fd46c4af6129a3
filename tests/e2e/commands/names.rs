//! Patterns in the names of arrays, and `ls --attributes`.

use crate::support::python::python;

const FILE: &str = r#"
def write(name, offset=0):
    with h5py.File(name, "w") as file:
        file.attrs["code"] = "two\nlines"
        file.create_group("Header").attrs.update({"Time": 0.5, "NumPart": [3, 4]})
        for path in ["gas/vx", "gas/vy", "gas/rho", "stars/vx", "stars/a*", "stars/ab"]:
            file[path] = np.arange(3.0) + (offset if "/v" in path else 0)
        file["gas/names"] = [b"a", b"b"]
        file["gas/rho"].attrs["unit"] = "g/cm^3"
write("a.h5")

def objects(*words):
    return list(map(json.loads, dumpview(*words, "--json").stdout.splitlines()))

def paths(*words):
    return [one["path"] for one in objects(*words)]
"#;

#[test]
fn a_star_selects_all_that_fit_unless_an_array_has_that_name() {
    let script = r#"
assert paths("ls", "a.h5", "v*") == ["/gas/vx", "/gas/vy", "/stars/vx"]
assert paths("ls", "a.h5", "/*/vx", "s*s/*x") == ["/gas/vx", "/stars/vx"]
assert paths("ls", "a.h5", "a*") == ["/stars/a*"]
assert paths("ls", "a.h5", "a**") == ["/stars/a*", "/stars/ab"]
assert paths("stats", "a.h5", "gas/*") == ["/gas/rho", "/gas/vx", "/gas/vy"]
assert "not plain numbers" in dumpview("stats", "a.h5", "n*", exits=2).stderr
assert "no array `/v*`" in dumpview("ls", "a.h5", "/v*", exits=2).stderr

same(extract("a.h5", "r*o"), np.arange(3.0))
assert csv("a.h5", "v*").startswith("gas/vx,gas/vy,stars/vx\n")
assert "matches 3 arrays, but exactly one" in dumpview("extract", "a.h5", "v*", "-o", "v.npy", exits=2).stderr

write("b.h5", offset=1)
diff("a.h5", "b.h5", "stars/*", exits=1)
diff("a.h5", "b.h5", "*/r*", exits=0)
diff("a.h5", "b.h5", "--exclude", "v*", exits=0)
diff("a.h5", "b.h5", "--exclude", "g*s", exits=1)
"#;
    python("h5py", &[], &format!("{FILE}{script}"));
}

#[test]
fn attributes_of_groups_and_arrays_are_listed() {
    let script = r#"
with h5py.File("a.h5") as file:
    listed = objects("ls", "a.h5", "--attributes")
    for one in listed:
        theirs = file[one["path"]]
        assert one["attributes"] == {name: np.array(value).tolist() for name, value in theirs.attrs.items()}
        assert one.get("group", False) == isinstance(theirs, h5py.Group)
    assert len(listed) == 11
assert paths("ls", "a.h5", "--attributes", "/", "Header") == ["/", "/Header"]
assert dumpview("ls", "a.h5", "--attributes").stdout.splitlines() == [
    "/  group", "  code  two\\nlines",
    "/Header  group", "  NumPart  [3, 4]", "  Time     0.5",
    "/gas/rho  f64, 3", "  unit  g/cm^3",
]
assert "no attributes" in dumpview("ls", "a.h5", "--attributes", "stars").stderr
"#;
    python("h5py", &[], &format!("{FILE}{script}"));
}
