//! What a plot says beyond its colours: axes, units, magnitudes, velocity distributions.

use dumpview_engine::OpenFile;
use dumpview_engine::picture::{Field, Viewpoint};
use dumpview_engine::work::Control;

use crate::support::inspector::*;
use crate::support::python::written_by_h5py;
use crate::support::{corpus, sample};

#[test]
fn axes_have_the_names_and_units_that_the_file_gives() {
    let script = "
with h5py.File('scales.h5', 'w') as file:
    file['T'] = np.arange(200.).reshape(10, 20)
    file['T'].attrs['units'] = 'K'
    file['depth'] = 100 + 5 * np.arange(20.)
    file['depth'].attrs['units'] = 'km'
    file['depth'].make_scale()
    file['T'].dims[1].attach_scale(file['depth'])
    file['T'].dims[0].label = 'run'
with h5py.File('pmd.h5', 'w') as file:
    mesh = file.create_group('E')
    mesh.attrs.update(axisLabels=np.bytes_(['x', 'z']), dataOrder=np.bytes_('F'), gridSpacing=[2., 3.],
        gridGlobalOffset=[10., 0.], gridUnitSI=1e-3, unitDimension=[1., 1, -3, -1, 0, 0, 0])
    mesh['y'] = np.arange(200.).reshape(10, 20)
    mesh['y'].attrs.update(unitSI=1e9, position=[.5, 0])
";
    let Some(scratch) = written_by_h5py(script) else { return };
    let mut visit = Visit::open(&scratch.path("scales.h5"), SMALL);
    visit
        .press("/T\r:[2, 3]\r7")
        .shows("depth [km]")
        .shows("◆ depth = 115 km, run index = 2: 43 K");
    let mut visit = Visit::open(&scratch.path("pmd.h5"), SMALL);
    visit.press(":[2, 3]\r7").shows("◆ x = 0.017 m, z = 0.006 m: 43 (x 1e9 V/m)");
}

#[test]
fn the_codes_own_units_are_shown() {
    Visit::open(&sample(BULK), SMALL).press("/vg_rho\r7").shows("x [m]").shows("1/m^3");
    let mut disc = Visit::open(&sample("sph_disc_sinks.sham"), LARGE);
    disc.press("/vxyz\r7").shows("x [1.49598e11 m]").shows("(x 4743.72 m s^-1)");
    let Some(codes) = corpus("codes/public") else { return };
    for (file, array, words) in [
        ("gadget4/glass_16.hdf5", "Coordinates", "x [3.08568e21 a h^-1 cm]"),
        ("swift/snapshot_uniform.hdf5", "PartType0/Coordinates", "x [a cm]"),
        ("osiris/e3-000001.h5", "e3", r"x1 [c / \omega_p]"),
        ("dedalus/snapshots_s1.h5", "tasks/h", "◆ y = "),
    ] {
        Visit::open(&codes.join(file), LARGE).press(&format!("/{array}\r7")).shows(words);
    }
}

#[test]
fn the_largest_magnitude_shows_a_checkerboard_that_the_mean_hides() {
    let script = "
values = np.zeros((34, 480))
values[:, 240:] = 5 * (-1.) ** np.indices((34, 240)).sum(0)
h5py.File('board.h5', 'w')['v'] = values
";
    let Some(scratch) = written_by_h5py(script) else { return };
    let mut visit = Visit::open(&scratch.path("board.h5"), (80, 25));
    visit.press(":[0, 400]\r7").shows(": 0, the mean of").press("m");
    visit.shows(": 5, the largest magnitude of").shows("····████");
}

#[test]
fn a_cell_leads_to_its_velocity_distribution_and_back() {
    let mut visit = Visit::open(&sample("recover.1.vlsv"), SMALL);
    visit
        .press("/SpatialGrid/moments\r:#3\r")
        .shows("v plots its velocity")
        .press("av")
        .shows("f of proton in CellID 3, vz = ");
    visit.shows("vx [m/s]").shows("s^3/m^6").shows("log of magnitude").shows("values of this cell");
    visit.press("i").shows("integrated over vz").press("lllljjjj").shows("CellID 3,");
    visit.press("v6").shows("SpatialGrid/moments ").shows("CellID 3,");
    Visit::open(&sample(BULK), SMALL).press("/vg_rho\r7v").shows("holds no velocity distribution");

    let Some(two) =
        corpus("vlsv/simulated/two-populations/restart.0000004.2026-12-25_11-54-57.vlsv")
    else {
        return;
    };
    let mut visit = Visit::open(&two, SMALL);
    let first = visit.press(":#2\rav").shows(" in CellID 2").0.screen();
    assert_ne!(
        visit.press("v").shows(" in CellID 2").0.screen().lines().nth(2),
        first.lines().nth(2)
    );
}

/// Vlasiator has worked out the moments itself, so they tell whether every value is in its place.
#[test]
fn a_pictured_distribution_has_the_moments_that_vlasiator_wrote() {
    const PROTON_MASS: f64 = 1.672_621_77e-27;
    let layout = OpenFile::open(&sample("recover.1.vlsv"), None).unwrap().layout;
    let moments = layout.arrays.iter().position(|array| array.path.ends_with("/moments")).unwrap();
    let reader = layout.reader();
    for row in [0, 2, 3] {
        let [space] = &layout.parsed.velocity_spaces(moments, row)[..] else { panic!() };
        let field = Field::new(&layout, space.array, space.rows.start).unwrap();
        let view = Viewpoint { projected: true, room: (960, 960), ..Viewpoint::default() };
        let index = [space.rows.start, 0];
        let heat = field
            .picture(&reader, &view, field.bounds.centre(), &index, &Control::default())
            .unwrap();
        let (window, axis) = (&heat.window, heat.window.plane.0[0]);
        let area = window.bounds.size(axis) * window.bounds.size(window.plane.0[1])
            / heat.pixels.len() as f64;
        let (mut density, mut flux) = (0.0, 0.0);
        for (at, pixel) in heat.pixels.iter().enumerate() {
            density += pixel.mean * area;
            flux += pixel.mean * area * window.point_at((at % window.width) as isize, 0)[axis];
        }
        let written = reader.rows(moments, row..row + 1).floats();
        assert!((density * PROTON_MASS / written[0] - 1.0).abs() < 1e-2, "{density} {written:?}");
        assert!(
            (flux / density - written[1 + axis]).abs() < 2e-3 * window.bounds.size(axis),
            "{} {written:?}",
            flux / density
        );
    }
}
