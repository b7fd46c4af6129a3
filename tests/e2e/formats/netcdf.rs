//! netCDF-4: fill values in coordinates and in `stats`, in files that its own library wrote.

use crate::support::hdf5::assert_says;
use crate::support::python::python;
use crate::support::{Checked, corpus};

#[test]
fn fill_values_are_counted_as_netcdf_masks_them() {
    python(
        "netCDF4",
        &[],
        r#"
with netCDF4.Dataset("a.nc", "w") as file:
    file.createDimension("x", 10)
    for kind in ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]:
        file.createVariable(kind, kind, "x")[:7] = np.arange(7)
        file.createVariable("own_" + kind, kind, "x", fill_value=2, chunksizes=[4])[:6] = np.arange(6)
    file.createVariable("nan", "f4", "x", fill_value=np.nan)[:2] = 1
    file.createVariable("big", ">f8", "x", endian="big")[:1] = 1
    file.createVariable("never", "f8", "x")
found = {one["path"][1:]: one for one in map(json.loads, dumpview("stats", "--json", "a.nc").stdout.splitlines())}
with netCDF4.Dataset("a.nc") as file:
    for name, variable in file.variables.items():
        assert found[name]["fill"] == (np.ma.count_masked(variable[:]) or None), found[name]
assert found["x"]["fill"] is None
assert (found["f8"]["count"], found["f8"]["max"]) == (10, netCDF4.default_fillvals["f8"])
assert [line.split()[8] for line in dumpview("stats", "a.nc", "own_i4").stdout.splitlines()] == ["fill", "5"]
dumpview("check", "--deep", "--strict", "a.nc")
"#,
    );
}

#[test]
fn a_coordinate_with_missing_records_is_suspect() {
    python(
        "netCDF4",
        &[],
        r#"
def warnings(records, *flags, **options):
    with netCDF4.Dataset("a.nc", "w") as file:
        file.createDimension("time", None)
        file.createDimension("level", 256)
        file.createVariable("level", "u1", "level")[:] = np.arange(256)
        time = file.createVariable("time", "f8", "time", **options)
        for record in records:
            time[record] = record
        file.createVariable("heat", "f4", ("level", "time"))[:, :6] = np.ones((256, 6))
    report = json.loads(dumpview("check", "--json", "a.nc", *flags).stdout)
    found = [one for one in report["findings"] if one["severity"] != "note"]
    assert all((one["code"], one["arrays"]) == ("netcdf.fill_in_coordinate", ["/time"]) for one in found), found
    return " ".join(one["message"] for one in found)

assert warnings(range(6), "--deep") == ""
for fill in [None, -1.0, np.nan]:
    assert "2 values of /time are" in warnings([0, 1, 4, 5], "--deep", fill_value=fill)
assert "2 of the 6 values" in warnings([0, 1, 4, 5], chunksizes=[1])
assert "1 of the 6 values" in warnings(range(5))
"#,
    );
}

#[test]
fn two_records_of_a_real_time_axis_hold_the_fill_value() {
    let Some(path) = corpus("../cases/fill-in-time.nc") else { return };
    let checked = Checked::deep(&path);
    let finding = checked.is("suspect").finding("netcdf.fill_in_coordinate");
    assert_says(finding, "2 values of /time are netCDF's fill value");
}
