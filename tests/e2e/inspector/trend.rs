//! The trend in the folder view, and the jumps to an array's extremes.

use std::time::Duration;

use dumpview_tui::Options;

use crate::support::inspector::*;
use crate::support::python::written_by_h5py;
use crate::support::sets::Runs;

/// From step 8 on, one velocity grows; at step 11 it is NaN.
const UNSTABLE: &str = "
def fill(group, step, part=1):
    v = np.random.default_rng([step, part]).normal(0, 1, (400, 3))
    if step >= 8 and part == 1:
        v[217, 1] = np.nan if step == 11 else 30.0 ** (step - 7)
    group['v'] = v
    group['rho'] = np.full(400, 2.0)
def write(path, step, part=1):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with h5py.File(path, 'w') as file:
        file.attrs['time'] = 0.5 * step
        fill(file, step, part)
";

fn unstable(script: &str) -> Option<Runs> {
    Runs::written(&format!("{UNSTABLE}{script}"))
}

#[test]
fn enter_on_a_departure_opens_its_checkpoint_at_its_place() {
    let Some(runs) = unstable("for step in range(12): write(f'run/chk_{step:02}.h5', step)") else {
        return;
    };
    let points = runs.run("trend --json run").objects();
    let message = points[8]["events"][0]["message"].as_str().unwrap();
    for size in [SMALL, LARGE] {
        let mut visit = Visit::open(&runs.0.path("run"), size);
        visit.shows("RESTART FROM  chk_10.h5").shows("departs from its course at chk_08.h5");
        visit.shows(&format!("chk_08.h5  {}", &message[..20])).shows("██NN");
        visit.press("\t").shows("/v[217, 1]").shows("ok before it is chk_07.h5").shows("← departs");
        visit.press("\r").shows("deep check  chk_08.h5").shows("[217, 1] = 30");
        visit.press("fj\r").shows("chk_11.h5").shows("[217, 1] = NaN");
    }
}

#[test]
fn a_departure_leads_into_the_right_part_and_the_right_iteration() {
    let script = "
for step in range(11):
    for part in range(3):
        write(f'parts/chk_{step:02}.{part}.h5', step, part)
os.mkdir('one')
with h5py.File('one/all.h5', 'w') as file:
    file.attrs.update(openPMD=np.bytes_('1.1.0'), basePath=np.bytes_('/data/%T/'))
    for step in range(11):
        group = file.create_group(f'data/{10 * step}')
        group.attrs['time'] = 0.5 * step
        fill(group, step)
";
    let Some(runs) = unstable(script) else { return };
    let mut visit = Visit::open(&runs.0.path("parts"), LARGE);
    visit.press("\t\r").shows("chk_08.1.h5").shows("[217, 1] = 30");
    let mut visit = Visit::open(&runs.0.path("one"), LARGE);
    visit.shows("at all.h5, step 80").press("\t\r").shows("─ /data/80/v").shows("[217, 1] = 30");
}

#[test]
fn the_trend_of_a_large_run_waits_for_its_key_and_then_follows_the_job() {
    let script = "for step in range(12): write(f'{\"run\" if step < 8 else \"later\"}/chk_{step:02}.h5', step)";
    let Some(runs) = unstable(script) else { return };
    let options =
        Options { trend_limit: 1000, pause: Duration::from_millis(20), ..Options::new(MONOCHROME) };
    let mut visit = Visit::with(&runs.0.path("run"), options, LARGE);
    visit.shows("t works out the trend").lacks("(deep)").press("t").shows("No departure:");
    runs.shell("mv later/* run; rm run/chk_00.h5").exits(0);
    visit.comes_to_show("chk_11.h5  /v").shows("departs from its course at chk_08.h5");
    visit.press("\t\r").shows("[217, 1] = 30");
}

#[test]
fn keys_go_to_the_extremes_of_an_array() {
    let script = "
values = np.random.default_rng(1).random((300, 400))
values[281, 7], values[12, 390], values[0, 5] = -3, 8, np.inf
h5py.File('a.h5', 'w').create_dataset('v', data=values, chunks=(64, 64), compression='gzip')
h5py.File('b.h5', 'w')['v'] = np.full(9, np.nan)
";
    let Some(scratch) = written_by_h5py(script) else { return };
    for before in ["", "c"] {
        let mut visit = Visit::open(&scratch.path("a.h5"), SMALL);
        visit.press(before).press("{").shows("[281, 7] = -3").press("}").shows("[12, 390] = 8");
        visit.shows("the greatest value is 8, at [12, 390]; 1 NaN or infinite");
    }
    Visit::open(&scratch.path("b.h5"), SMALL).press("}").shows("no finite number");
}
