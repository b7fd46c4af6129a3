//! Makes the pictures of the manual from real screens:
//! `cargo build && cargo run --example pictures`.

#[path = "../tests/terminal.rs"]
#[expect(dead_code, reason = "the pictures use a part; the tests use it all")]
mod terminal;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;
use terminal::Terminal;

const CELL: (f32, f32) = (9.0, 18.0);
const MARGIN: f32 = 12.0;
const BACKGROUND: &str = "#16181e";
const FOREGROUND: &str = "#d7dae1";
const NAMED: [&str; 8] =
    ["#000", "#ea6068", "#68c080", "#d8b040", "#5a90e0", "#c88ad8", "#48c0d0", "#c0c0c0"];

/// A picture's name, the path to open, the size of the screen, and groups of keys.
type Scene = (&'static str, &'static str, (u16, u16), &'static [&'static str]);

const SCENES: &[Scene] = &[
    ("findings", "cut/sph_4ranks.sham", (120, 30), &[]),
    ("structure", "sph_4ranks.sham", (120, 30), &["jjjjljjljj", "\t\tjjl\t"]),
    ("file-map", "cut/sph_4ranks.sham", (80, 24), &["3m"]),
    ("patches", "cut/sph_4ranks.sham", (80, 24), &["4"]),
    ("chunks", "cut/vortex.h5", (80, 24), &["4"]),
    ("plot", "nan/vortex.h5", (110, 24), &["c", "7n", "jjjjjj"]),
    ("folder", "run", (80, 28), &["G"]),
    ("velocities", "recover.1.vlsv", (130, 30), &[":#3\r", "v"]),
];

fn main() {
    let assets = Path::new(env!("CARGO_MANIFEST_DIR")).join("assets");
    let binary = std::env::current_exe().unwrap().parent().unwrap().with_file_name("dumpview");
    let stage = tempfile::tempdir().unwrap();
    prepare(&assets.join("samples"), stage.path());
    for (name, path, size, keys) in SCENES {
        let mut command = terminal::command(&binary);
        command.arg(path);
        command.cwd(stage.path());
        let mut terminal = Terminal::start(command, *size);
        for keys in [""].iter().chain(*keys) {
            terminal.shows("check").press(keys);
            while terminal.listen(Duration::from_millis(700)) {}
        }
        std::fs::write(assets.join(format!("{name}.svg")), svg(terminal.parser.screen(), *size))
            .unwrap();
    }
}

/// Copies the samples, damaging some.
fn prepare(samples: &Path, stage: &Path) {
    let copy = |from: &str, folder: &str, change: &dyn Fn(&mut Vec<u8>)| {
        let mut bytes = std::fs::read(samples.join(from)).unwrap();
        change(&mut bytes);
        std::fs::create_dir_all(stage.join(folder)).unwrap();
        std::fs::write(stage.join(folder).join(PathBuf::from(from).file_name().unwrap()), bytes)
            .unwrap();
    };
    copy("sph_4ranks.sham", "", &|_| ());
    copy("recover.1.vlsv", "", &|_| ());
    copy("sph_4ranks.sham", "cut", &|bytes| bytes.truncate(150_000));
    copy("hdf5/vortex.h5", "cut", &|bytes| bytes.truncate(58_600));
    copy("hdf5/vortex.h5", "nan", &|bytes| bytes[25_000..25_004].fill(0xff));
    for number in 0..4 {
        let kept = if number == 3 { 90_000 } else { usize::MAX };
        copy(&format!("sedov/sedov_000000{number}.sham"), "run", &|bytes| bytes.truncate(kept));
    }
}

#[derive(PartialEq)]
struct Look {
    ink: String,
    paper: String,
    bold: bool,
    dim: bool,
    underlined: bool,
}

fn look_of(cell: &vt100::Cell) -> Look {
    let colour = |colour, default: &str| match colour {
        vt100::Color::Default => default.to_owned(),
        vt100::Color::Idx(index) => NAMED[usize::from(index) % 8].to_owned(),
        vt100::Color::Rgb(red, green, blue) => format!("#{red:02x}{green:02x}{blue:02x}"),
    };
    let (ink, paper) = (colour(cell.fgcolor(), FOREGROUND), colour(cell.bgcolor(), BACKGROUND));
    let (ink, paper) = if cell.inverse() { (paper, ink) } else { (ink, paper) };
    Look { ink, paper, bold: cell.bold(), dim: cell.dim(), underlined: cell.underline() }
}

/// The part of its cell that a symbol fills, as left, top, width and height. These are drawn as
/// shapes, because a viewer's font would leave seams between them.
fn shape_of(symbol: &str) -> Option<[f32; 4]> {
    let eighths = ["▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"].iter().position(|bar| *bar == symbol);
    match (symbol, eighths.map(|at| (at + 1) as f32 / 8.0)) {
        (_, Some(height)) => Some([0.0, 1.0 - height, 1.0, height]),
        ("▀", _) => Some([0.0, 0.0, 1.0, 0.5]),
        ("─", _) => Some([0.0, 0.5, 1.0, 0.06]),
        ("━", _) => Some([0.0, 0.42, 1.0, 0.17]),
        _ => None,
    }
}

fn svg(screen: &vt100::Screen, (columns, rows): (u16, u16)) -> String {
    let (mut shapes, mut texts) = (String::new(), String::new());
    for row in 0..rows {
        let cells = (0..columns).map(|column| (column, screen.cell(row, column).unwrap()));
        for ((look, shape), run) in
            &cells.chunk_by(|(_, cell)| (look_of(cell), shape_of(cell.contents())))
        {
            let run = run.collect_vec();
            let (x, y) = (MARGIN + f32::from(run[0].0) * CELL.0, MARGIN + f32::from(row) * CELL.1);
            let faint = if look.dim { r#" opacity=".6""# } else { "" };
            let mut fill = |[_, top, _, height]: [f32; 4], colour: &str, faint: &str| {
                let (y, width, height) =
                    (y + top * CELL.1, run.len() as f32 * CELL.0, height * CELL.1);
                writeln!(
                    shapes,
                    r#"<path d="M{x} {y:.1}h{width}v{height:.1}H{x}z" fill="{colour}"{faint}/>"#
                )
                .unwrap();
            };
            if look.paper != BACKGROUND {
                fill([0.0, 0.0, 1.0, 1.0], &look.paper, "");
            }
            for part in shape.into_iter().chain(look.underlined.then_some([0.0, 0.94, 1.0, 0.06])) {
                fill(part, &look.ink, faint);
            }
            let weight = if look.bold { r#" font-weight="bold""# } else { "" };
            let is_letter =
                |cell: &vt100::Cell| shape.is_none() && !cell.contents().trim().is_empty();
            // Each word is pinned to its columns, whatever the width of the viewer's font.
            for word in run.split(|(_, cell)| !is_letter(cell)).filter(|word| !word.is_empty()) {
                let letters = word.iter().map(|(_, cell)| cell.contents()).join("");
                let letters = letters.replace('&', "&amp;").replace('<', "&lt;");
                let (x, length) =
                    (MARGIN + f32::from(word[0].0) * CELL.0, word.len() as f32 * CELL.0);
                let place = format!(r#"x="{x}" y="{}" textLength="{length}""#, y + 14.0);
                let ink = &look.ink;
                writeln!(texts, r#"<text {place} fill="{ink}"{weight}{faint}>{letters}</text>"#)
                    .unwrap();
            }
        }
    }
    let (width, height) =
        (f32::from(columns) * CELL.0 + 2.0 * MARGIN, f32::from(rows) * CELL.1 + 2.0 * MARGIN);
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}">
<rect width="{width}" height="{height}" rx="8" fill="{BACKGROUND}"/>
<g shape-rendering="crispEdges">
{shapes}</g>
<g font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="15">
{texts}</g>
</svg>
"#
    )
}
