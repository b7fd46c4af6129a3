//! An openPMD file of several iterations.

use crate::support::python::written_by_h5py;
use crate::support::{Scratch, sample};

/// A folder with `run.h5`, which has the iterations 5, 10, 20 and 100 at half those times, after
/// `change` has worked on it as `f`. Its `rho` is in two compressed chunks, and equals the step.
pub fn four_iterations(change: &str) -> Option<Scratch> {
    let source = sample("hdf5/unpadded_5.h5");
    written_by_h5py(&format!(
        r#"
with h5py.File({source:?}) as one, h5py.File("run.h5", "w") as f:
    f.attrs.update(one.attrs)
    f.attrs["iterationEncoding"] = np.bytes_("groupBased")
    f.attrs["iterationFormat"] = np.bytes_("/data/%T/")
    for step in (5, 10, 20, 100):
        one.copy("data/5", f, f"data/{{step}}")
        f[f"data/{{step}}"].attrs["time"] = step / 2
        meshes = f[f"data/{{step}}/meshes"]
        del meshes["rho"]
        rho = meshes.create_dataset("rho", data=np.full((6, 4), float(step)), chunks=(3, 4), compression=1)
        rho.attrs.update(one["data/5/meshes/rho"].attrs)
        f.flush()
    {change}
"#
    ))
}
