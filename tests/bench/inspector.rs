//! The inspector in a pseudo-terminal: its first frame, its answer to keys, and its rest.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::command;
use crate::support::{BINARY, Bench, GIB, Target, has_module, median, report, seconds};
use crate::terminal::{self, Terminal};
use crate::writers::shamrock::SphDump;

const SIZE: (u16, u16) = (160, 50);
const VERDICT: &str = "quick check";
/// Moving about in every view. Each of these keys is answered by a frame.
const TOUR: &str =
    "jjjjljjjjljjjjjjjjjj\t\tjjjjllll  \t3jjjjllllm+jj-4jlkh>>m<pjl5jjjj  Gg6jjjj  lGg.,7jlL12";
const FOLDER_TOUR: &str = "kkkkkkjjj gG\tjjjjkk\t";

fn start(path: &Path) -> Terminal {
    let mut command = terminal::command(BINARY);
    command.args(["-j", "2"]);
    command.arg(path);
    Terminal::start(command, SIZE)
}

/// The seconds from the start to the first frame, and to the first with the verdict.
fn opening(path: &Path) -> (f64, f64) {
    let (started, mut terminal) = (Instant::now(), start(path));
    terminal.shows("");
    let first = started.elapsed().as_secs_f64();
    terminal.shows(VERDICT);
    (first, started.elapsed().as_secs_f64())
}

fn first_frame(title: &str, path: &Path) {
    let (first, verdict): (Vec<_>, Vec<_>) = (0..7).map(|_| opening(path)).unzip();
    let [first, verdict] = [first, verdict].map(|times| 1e3 * median(times));
    let figures = format!("{first:.1} ms (target: under 50); with the verdict {verdict:.0} ms");
    report(&format!("first frame, {title}"), &figures, first < 50.0);
}

/// `prepare` is called before each key.
fn key_to_frame(title: &str, path: &Path, prepare: impl FnMut(&mut Terminal)) {
    time_keys(title, start(path).shows(VERDICT), TOUR, prepare);
}

fn time_keys(
    title: &str,
    terminal: &mut Terminal,
    tour: &str,
    mut prepare: impl FnMut(&mut Terminal),
) {
    let mut times = Vec::new();
    for key in tour.chars().cycle().take(6 * TOUR.len()) {
        prepare(terminal);
        // Keys come at the rate at which a held key repeats.
        let due = Instant::now() + Duration::from_millis(30);
        while terminal.listen(due.saturating_duration_since(Instant::now())) {}
        let (before, pressed) = (terminal.output.len(), Instant::now());
        terminal
            .press(&key.to_string())
            .until("a frame", |t| t.output.len() > before && t.is_between_frames());
        times.push(1e3 * pressed.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    let (middle, slow) = (times[times.len() / 2], times[times.len() * 99 / 100]);
    let figures = format!(
        "{slow:.1} ms at the 99th percentile (target: under 16), median {middle:.1}, {} keys",
        times.len()
    );
    report(&format!("key to frame, {title}"), &figures, slow < 16.0);
}

/// The nanoseconds that the threads of a process have run for.
fn time_on_cpu(pid: u32) -> u64 {
    let tasks = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    let stats =
        tasks.filter_map(|task| std::fs::read_to_string(task.path().join("schedstat")).ok());
    stats.map(|stat| stat.split(' ').next().unwrap().parse::<u64>().unwrap()).sum()
}

fn idle(path: &Path) {
    let mut terminal = start(path);
    terminal.shows(VERDICT);
    while terminal.listen(Duration::from_secs(1)) {}
    let before = time_on_cpu(terminal.pid());
    std::thread::sleep(Duration::from_secs(3));
    let used = time_on_cpu(terminal.pid()) - before;
    report(
        "idle for 3 s",
        &format!("{used} ns of processor time (target: none)"),
        before > 0 && used == 0,
    );
}

/// A folder has to be looked at now and then, for what a job may have written.
fn idle_folder(folder: &Path) {
    const SECONDS: u64 = 10;
    let mut terminal = start(folder);
    terminal.shows("t works out the trend");
    while terminal.listen(Duration::from_secs(5)) {}
    let (before, output) = (time_on_cpu(terminal.pid()), terminal.output.len());
    terminal.listen(Duration::from_secs(SECONDS));
    let share = (time_on_cpu(terminal.pid()) - before) as f64 / 1e7 / SECONDS as f64;
    let drawn = terminal.output.len() - output;
    let figures =
        format!("{share:.4}% of a core (target: under 0.1), {drawn} bytes drawn (target: none)");
    report("following an idle folder", &figures, share < 0.1 && drawn == 0);
}

/// The run is links to one dump, so that it outlasts the keys and still fits the disk.
fn during_a_trend(bench: &Bench, dump: &Path, small: &Path) {
    const READING: &str = "Trend: reading";
    let run = bench.path("run");
    std::fs::create_dir(&run).unwrap();
    for number in 0..6000 {
        std::fs::hard_link(dump, run.join(format!("dump_{number:07}.sham"))).unwrap();
    }
    idle_folder(&run);
    let mut terminal = start(&run);
    terminal.shows("t works out the trend").press("t").shows(READING);
    time_keys("in the folder during its trend", &mut terminal, FOLDER_TOUR, |_| ());
    first_frame("beside a trend", small);
    // The keys of the tour may have left off in either pane.
    if terminal.shows(READING).text().contains("Enter go there") {
        terminal.press("\t");
    }
    terminal.press("G\r").shows("1 Findings");
    time_keys("in a file during the trend", &mut terminal, TOUR, |_| ());
    assert!(
        terminal.press("f").shows("checkpoints").text().contains(READING),
        "the trend ended before the keys"
    );
}

pub fn run(bench: &Bench) {
    let made = |name: &str, dump: SphDump| {
        dump.write(&bench.path(name));
        bench.path(name)
    };
    let small = made("small.sham", SphDump::of_size(200_000));
    let huge = made("huge.sham", SphDump { sparse: true, ..SphDump::of_size(1_000_000_000_000) });
    let (of_huge, of_small) = (|| opening(&huge).1, || opening(&small).1);
    bench.compare_with(
        "first frame with the verdict, 1 TB",
        of_huge,
        "200 kB",
        of_small,
        Target::Within(2.0),
    );
    idle(&small);

    let many = made(
        "many.sham",
        SphDump { depth: 5, particles_per_patch: 20, ranks: 512, ..SphDump::of_size(0) },
    );
    first_frame("32,768 patches", &many);
    key_to_frame("32,768 patches", &many, |_| ());

    if has_module("h5py") {
        let path = bench.path("many.h5");
        seconds(&mut command!("python3", crate::hdf5::PEER, "many", path));
        first_frame("100,000 datasets", &path);
        key_to_frame("100,000 datasets", &path, |_| ());
    }

    during_a_trend(bench, &made("step.sham", SphDump::of_size(100 << 20)), &small);
    key_to_frame(
        "during a deep check",
        &made("large.sham", SphDump::of_size(2 * GIB)),
        |terminal| {
            let is_scanning =
                |terminal: &Terminal| terminal.text().lines().next().unwrap().contains(['░', '█']);
            if !is_scanning(terminal) {
                terminal.press("c").until("the scan", is_scanning);
            }
        },
    );
}
