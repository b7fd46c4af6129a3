//! zfp and Blosc2 through the commands, against hdf5plugin.

use crate::support::python::python;

#[test]
fn zfp_and_blosc2_give_the_bits_that_hdf5plugin_gives() {
    python(
        "h5py, hdf5plugin",
        &[],
        r#"
from hdf5plugin import Blosc2, Zfp
wave = np.sin(np.arange(9 * 10 * 11 * 13) / 50) * 1000
shapes = [(-1,), (90, -1), (9, 10, -1), (9, 10, 11, -1)]
modes = [{"rate": 7.5}, {"precision": 28}, {"accuracy": 0.01}, {"reversible": True},
         {"minbits": 40, "maxbits": 900, "maxprec": 30, "minexp": -9}]
filters = [Zfp(**mode) for mode in modes]
filters += [Blosc2(name, 5, kind % 4) for kind, name in enumerate(["zstd", "blosclz", "lz4", "lz4hc", "zlib"])]
with h5py.File("a.h5", "w") as file:
    for number in range(30):
        data = wave.reshape(shapes[number % 4]).astype(["f8", "f4", "i4"][number % 3])
        chunks = tuple(extent * 2 // 3 for extent in data.shape)
        file.create_dataset(f"d{number}", data=data, chunks=chunks, compression=filters[number % 10])
with h5py.File("a.h5") as file:
    for name, dataset in file.items():
        assert extract("a.h5", name).tobytes() == dataset[()].tobytes(), name
    chunks = [file[name].id.get_chunk_info(0) for name in ("d3", "d5")]
assert json.loads(dumpview("check", "--deep", "--json", "a.h5").stdout)["verdict"] == "ok"

with open("a.h5", "r+b") as file:
    for chunk in chunks:
        file.seek(chunk.byte_offset)
        file.write(bytes(chunk.size))
findings = json.loads(dumpview("check", "--deep", "--json", "a.h5", exits=1).stdout)["findings"]
assert [f["arrays"] for f in findings if f["severity"] == "error"] == [["/d3"], ["/d5"]], findings
"#,
    );
}

#[test]
fn a_hole_costs_a_rescue_its_own_blosc2_chunk_but_not_the_one_before() {
    python(
        "h5py, hdf5plugin",
        &[],
        r#"
with h5py.File("a.h5", "w") as file:
    data = np.sin(np.arange(16000.0))
    chunk = file.create_dataset("a", data=data, chunks=(4000,), compression=hdf5plugin.Blosc2()).id.get_chunk_info(2)
with open("a.h5", "r+b") as file:
    file.seek(chunk.byte_offset)
    file.write(bytes(chunk.size))
account = dumpview("rescue", "a.h5", "--dry-run", exits=1).stdout
assert "4,000 of 16,000 values of /a" in account and "[8000:12000]" in account, account
"#,
    );
}
