//! `rescue` for an HDF5 file that needs more than its superblock mended. libhdf5 refuses such a
//! file, so dumpview's own parser reads it, and rank 0 builds a fresh one through libhdf5.

use std::fs::OpenOptions;
use std::io;
use std::path::Path;

use dumpview_cli::commands::rescue::{self, Args, Rebuild};
use dumpview_cli::{Context, Failure, Outcome};
use dumpview_engine::scan::Control;
use dumpview_engine::{Checkpoint, Report};
use dumpview_formats::hdf5::rescue::{Blueprint, Body, Object, ValueBatch, Values};
use dumpview_formats::{Array, rescue::MARK};

use crate::h5::{self, Fresh};

/// Runs the command, on the root.
pub fn run(args: &Args, context: &Context) -> Outcome {
    let target = args.output.as_deref().unwrap_or(&args.file);
    let rebuild: Rebuild = &|checkpoint, report, mark, path| {
        Job { checkpoint, target, control: &context.threads.control }.rebuild(report, mark, path)
    };
    rescue::run_with(args, context, Some(rebuild))
}

struct Job<'a> {
    checkpoint: &'a Checkpoint,
    /// The name that the result will have.
    target: &'a Path,
    control: &'a Control,
}

impl Job<'_> {
    fn rebuild(&self, report: &Report, mark: Option<&str>, path: &Path) -> Result<(), Failure> {
        let (layout, input) = (&self.checkpoint.layout, self.checkpoint.path());
        let blueprint = Blueprint::of(layout, &report.findings);
        let blueprint =
            blueprint.ok_or_else(|| Failure::at(input, "only HDF5 files are rebuilt"))?;
        let stored = layout.arrays.iter().map(Array::stored_bytes).fold(0, u64::saturating_add);
        self.control.expect(stored.min(layout.source.size()));

        let whole = |error| self.unwritable("it", &error);
        let user_block = blueprint.user_block();
        let mut fresh = Fresh::create(path, &blueprint.objects, user_block.len()).map_err(whole)?;
        let kept = blueprint.objects.iter().enumerate();
        let kept = kept.filter_map(|(id, object)| Some((id, object.as_ref()?)));
        // References can lead anywhere, so all objects come before any value.
        for (id, _) in kept.clone() {
            self.control.proceed()?;
            let members =
                |error| self.unwritable(&format!("all of {}", blueprint.path(id)), &error);
            fresh.add_members(id).map_err(members)?;
        }
        for (id, object) in kept {
            self.control.proceed()?;
            self.fill(&fresh, &blueprint, id, object, mark.is_some())?;
        }
        mark.map_or(Ok(()), |text| h5::mark(fresh.file(), text)).map_err(whole)?;
        fresh.close().map_err(whole)?;

        let output = OpenOptions::new().write(true).open(path);
        let copied =
            output.and_then(|mut file| io::copy(&mut layout.source.stream(user_block), &mut file));
        copied
            .map(drop)
            .map_err(|error| Failure::at(self.target, format!("cannot write it: {error}")))
    }

    /// Gives an object its attributes and its values.
    fn fill(
        &self,
        fresh: &Fresh,
        blueprint: &Blueprint,
        id: usize,
        object: &Object,
        has_new_mark: bool,
    ) -> Result<(), Failure> {
        let failed = |error| self.unwritable(&blueprint.path(id), &error);
        let open = fresh.open(id).map_err(failed)?;
        let is_replaced = |name: &[u8]| id == 0 && has_new_mark && name == MARK.as_bytes();
        for attribute in object.attributes.iter().filter(|it| !is_replaced(&it.name)) {
            open.add_attribute(attribute).map_err(failed)?;
        }
        open.set_comment(&object.comment).map_err(failed)?;
        if let Body::Dataset(dataset) = &object.body {
            let was_read = blueprint.visit_values(id, &mut |piece| {
                open.store(dataset, &piece).map_err(failed)?;
                self.control.advance(match &piece {
                    ValueBatch::Chunk { stored: bytes, .. }
                    | ValueBatch::Box { values: Values::Plain(bytes), .. } => bytes.len() as u64,
                    ValueBatch::Box { .. } => 0,
                });
                self.control.proceed().map_err(Failure::from)
            })?;
            if !was_read {
                let (file, path) = (self.checkpoint.path().display(), blueprint.path(id));
                return Err(Failure::Unsteady(format!(
                    "{file}: {path} changed or could not be read meanwhile"
                )));
            }
        }
        open.close().map_err(failed)
    }

    fn unwritable(&self, what: &str, error: &hdf5::Error) -> Failure {
        Failure::at(self.target, format!("cannot write {what}: {}", h5::cause(error)))
    }
}
