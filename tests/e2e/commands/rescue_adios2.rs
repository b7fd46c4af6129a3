//! What `rescue` makes of ADIOS2 outputs, and what the library then makes of that.

use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use crate::dumpview;
use crate::support::adios2::{Output, SAMPLE_OUTPUTS};
use crate::support::python::python;
use crate::support::{Checked, corpus, sample};

/// Reads a rescued output step by step, holds it against its twin, and appends to it.
const READ_AND_APPEND: &str = r#"
import signal
signal.alarm(120)
rescued, twin, engine, *wanted = arguments

def steps(path):
    found = []
    with adios2.Stream(path, "r") as stream:
        for _ in stream.steps():
            variables = {}
            for name in stream.available_variables():
                shape = stream.inquire_variable(name).shape()
                variables[name] = stream.read(name, [0] * len(shape), shape)
            # In every step of BP4 the library shows the last value that an attribute ever had.
            attributes = stream.available_attributes()
            found.append((variables, attributes if engine == "BP5" else attributes["code"]))
    return found

found, whole = steps(rescued), steps(twin)
assert len(found) == len(wanted), (len(found), wanted)
for step, state in enumerate(wanted):
    if state == "=":
        np.testing.assert_equal(found[step], whole[step])
    else:
        assert not found[step][0], found[step]

io = adios2.Adios().declare_io("appending")
io.set_engine(engine)
with adios2.Stream(io, rescued, "a") as stream:
    stream.begin_step()
    stream.write("added", np.arange(1.0, 6.0), [5], [0], [5])
    stream.end_step()
*before, (added, _) = steps(rescued)
np.testing.assert_equal(before, found)
same(added["added"], np.arange(1.0, 6.0))
same(extract(rescued, f"/{len(found)}/added"), added["added"])
dumpview("check", "--deep", rescued)
"#;

struct Rescued {
    path: PathBuf,
    account: Json,
}

impl Rescued {
    #[track_caller]
    fn of(output: &Output, code: i32) -> Self {
        let path = output.scratch.path("rescued.bp");
        let mut planned =
            dumpview!("rescue", "--json", "--dry-run", output.path).exits(code).object();
        let account = dumpview!("rescue", "--json", output.path, "-o", path).exits(code).object();
        planned["output"] = account["output"].clone();
        assert_eq!(planned, account);
        assert_eq!(path.join("dumpview_rescue").exists(), code == 1, "{account:#}");
        Rescued { path, account }
    }

    /// `steps` has `=` for each step that equals the twin's, and `-` for one that is left empty.
    #[track_caller]
    fn is_read_as(&self, twin: &Path, steps: &str) {
        let info = dumpview!("info", "--json", self.path).object();
        let engine = Path::new(info["details"]["engine"].as_str().unwrap());
        let arguments =
            [&self.path, twin, engine].into_iter().chain(steps.split(' ').map(Path::new));
        python("adios2", &Vec::from_iter(arguments), READ_AND_APPEND);
    }
}

#[test]
fn the_library_reads_each_killed_output_as_its_twin_and_appends_to_it() {
    let serial = [
        ("between-steps", "= ="),
        ("in-data", "= ="),
        ("in-md0", "= ="),
        ("before-index", "= = ="),
        ("in-index", "= = ="),
        ("before-close", "= = ="),
        ("then-appended", "= = ="),
    ];
    let serial = itertools::iproduct!(["bp4", "bp5"], serial).map(|(engine, (kill, steps))| {
        (format!("killed/{engine}-{kill}.bp"), format!("killed/{engine}-twin.bp"), steps)
    });
    let others = [
        ("killed/bp5-ranks4-before-index.bp", "killed/bp5-ranks4-twin.bp", "= ="),
        ("killed/bp5-ranks4-mid-step.bp", "bp5/flushes.bp", "="),
        ("killed/bp4-ranks4-mid-step.bp", "bp5/flushes.bp", "="),
        ("bp4/flushes.bp", "bp5/flushes.bp", "= ="),
    ];
    for (name, twin, steps) in serial.chain(others.map(|it| (it.0.into(), it.1.into(), it.2))) {
        let Some(output) = Output::of_corpus(&name) else { return };
        println!("{name}");
        let rescued = Rescued::of(&output, 0);
        // BP4 keeps the group that the killed run left amid its subfile.
        if name != "killed/bp4-then-appended.bp" {
            assert_eq!(rescued.account["fit_for"], "restart", "{:#}", rescued.account);
            Checked::deep(&rescued.path).is("ok");
        }
        rescued.is_read_as(&corpus(&format!("adios2/{twin}")).unwrap(), steps);
    }
}

#[test]
fn openpmd_api_opens_a_rescued_series() {
    let Some(output) = Output::of_corpus("killed/openpmd-variable.bp5") else { return };
    let rescued = output.scratch.path("rescued.bp5");
    dumpview!("rescue", output.path, "-o", rescued).exits(0).prints("step 2, which was begun");
    dumpview!("latest", "--print", "step", rescued).exits(0).prints("100");
    let script = r#"
series = openpmd_api.Series(arguments[0], openpmd_api.Access.read_linear)
seen = []
for iteration in series.read_iterations():
    x = iteration.meshes["E"]["x"].load_chunk()
    series.flush()
    same(x, np.arange(48.0).reshape(6, 8) + iteration.iteration_index)
    seen.append(iteration.iteration_index)
assert seen == [0, 100], seen
"#;
    python("openpmd_api", &[&rescued], script);
}

#[test]
fn nothing_is_written_where_no_step_was_finished() {
    for name in ["bp4-after-open", "bp4-first-step", "bp5-after-open", "bp5-first-step"] {
        let Some(output) = Output::of_corpus(&format!("killed/{name}.bp")) else { return };
        let target = output.scratch.path("new.bp");
        dumpview!("rescue", output.path, "-o", target).exits(1).tells("no step was finished");
        assert!(!target.exists());
    }
}

#[test]
fn a_step_with_lost_data_is_left_out_and_the_result_is_marked() {
    for name in SAMPLE_OUTPUTS {
        let output = Output::copy_of(&sample(name));
        let (file, block) = output.block("/2/fields/rho", 1);
        output.cut(&file, output.size(&file) - block.start);
        let rescued = Rescued::of(&output, 1);
        assert_eq!(rescued.account["lost"][0]["what"], "step 2");
        assert_eq!(Checked::deep(&rescued.path).is("suspect").alarms(), ["rescue.lossy"]);
        rescued.is_read_as(&sample(name), "= =");
    }
}

#[test]
fn later_steps_keep_their_numbers_after_a_damaged_one() {
    for (name, is_in_metadata) in itertools::iproduct!(SAMPLE_OUTPUTS, [false, true]) {
        let output = Output::copy_of(&sample(name));
        let (file, mut hole) =
            output.block(if is_in_metadata { "/1/time" } else { "/1/fields/rho" }, 0);
        if is_in_metadata {
            hole.start -= 100;
        }
        output.change(&file, |bytes| bytes[hole].fill(0));
        Rescued::of(&output, 1).is_read_as(&sample(name), "= - =");
    }
}

#[test]
fn the_only_step_of_a_killed_bp4_output_may_be_a_part_of_one() {
    let output = Output::copy_of(&sample("adios2/wave.bp4"));
    let mut end = 0;
    output.change("md.idx", |bytes| {
        end = u64::from_le_bytes(*bytes[104..].first_chunk().unwrap()) as usize;
        bytes[38] = 1;
        bytes.truncate(128);
    });
    output.change("md.0", |bytes| bytes.truncate(end));
    // While the data of the next step is there, this one was finished.
    dumpview!("rescue", "--dry-run", output.path).exits(0).prints("fit for a restart");
    output.change("data.0", |bytes| {
        bytes.truncate(bytes.windows(8).position(|it| it == b"PGI][PGI").unwrap() + 4);
    });
    assert!(Rescued::of(&output, 1).account["doubts"].to_string().contains("first flush"));
}

#[test]
fn a_lost_index_is_rebuilt() {
    for name in SAMPLE_OUTPUTS {
        let output = Output::copy_of(&sample(name));
        output.remove("md.idx");
        // Only the header of a BP5 index says in which order the axes are.
        let code = i32::from(name.ends_with('5'));
        Rescued::of(&output, code).is_read_as(&sample(name), "= = =");
    }
    let (whole, output) = (sample("adios2/wave.bp5"), Output::copy_of(&sample("adios2/wave.bp5")));
    output.remove("md.idx");
    let target = output.scratch.path("new.bp");
    dumpview!("rescue", output.path, "--like", whole, "-o", target).exits(0);
    assert_eq!(std::fs::read(target.join("md.idx")).ok(), std::fs::read(whole.join("md.idx")).ok());
}

#[test]
fn no_rebuilt_index_of_the_corpus_leads_to_wrong_values() {
    let Some(all) = corpus("adios2/expected.json") else { return };
    let (mut rebuilt, mut refused) = (0, 0);
    for name in crate::support::read_json(&all).as_object().unwrap().keys() {
        let (whole, output) = (Output::of_corpus(name).unwrap(), Output::of_corpus(name).unwrap());
        if Checked::deep(&whole.path).0["verdict"] != "ok" {
            continue;
        }
        output.change("md.idx", |bytes| bytes.truncate(64));
        let target = output.scratch.path("new.bp");
        if dumpview!("rescue", output.path, "-o", target).code != Some(0) && !target.exists() {
            refused += 1;
            continue;
        }
        let compared = dumpview!("diff", whole.path, target);
        assert_eq!(compared.code, Some(0), "{name}: {}", compared.stdout);
        rebuilt += 1;
    }
    println!("{rebuilt} indexes were rebuilt, and {refused} refused");
    assert!(rebuilt > 5 * refused, "{rebuilt} rebuilt, {refused} refused");
}

#[test]
fn an_existing_folder_is_not_written_into() {
    let output = Output::copy_of(&sample("adios2/wave.bp5"));
    let notes = output.scratch.write("notes/plan.txt", "keep");
    dumpview!("rescue", output.path, "-o", notes.parent().unwrap()).exits(2);
    dumpview!("rescue", output.path, "-o", notes.parent().unwrap(), "--force").exits(2);
    dumpview!("rescue", output.path, "-o", output.path, "--force").exits(2);
    assert_eq!(std::fs::read(notes).unwrap(), b"keep");
    Checked::deep(&output.path).is("ok");
}
