//! `rescue` for an HDF5 file that needs more than its superblock mended. libhdf5 refuses such a
//! file, so dumpview's own parser reads it, and rank 0 builds a fresh one through libhdf5.

use std::fs::OpenOptions;
use std::io;
use std::path::Path;

use dumpview_cli::commands::rescue::{self, Args};
use dumpview_cli::{Context, Outcome};
use dumpview_engine::rescue::{Rebuild, RescueError};
use dumpview_engine::work::Control;
use dumpview_formats::hdf5::rescue::{Blueprint, Body, Object, ValueBatch, Values};
use dumpview_formats::rescue::MARK;

use crate::h5::{self, Fresh};

/// Runs the command, on the root.
pub fn run(args: &Args, context: &Context) -> Outcome {
    let control = &*context.threads.control;
    let rebuild: Rebuild =
        &|blueprint, mark, path| Builder { blueprint, control }.build(mark, path);
    rescue::run_with(args, context, Some(rebuild))
}

struct Builder<'a> {
    blueprint: &'a Blueprint<'a>,
    control: &'a Control,
}

impl Builder<'_> {
    fn build(&self, mark: Option<&str>, path: &Path) -> Result<(), RescueError> {
        let blueprint = self.blueprint;
        self.control.expect(blueprint.stored_bytes());

        let whole = |error| unwritable("it", &error);
        let user_block = blueprint.user_block();
        let mut fresh = Fresh::create(path, &blueprint.objects, user_block.len()).map_err(whole)?;
        let kept = blueprint.in_order().into_iter();
        let kept = kept.filter_map(|id| Some((id, blueprint.objects[id].as_ref()?)));
        // References can lead anywhere, so all objects come before any value.
        for (id, _) in kept.clone() {
            self.control.proceed()?;
            let members = |error| unwritable(&format!("all of {}", blueprint.path(id)), &error);
            fresh.add_members(id).map_err(members)?;
        }
        for (id, object) in kept {
            self.control.proceed()?;
            self.fill(&fresh, id, object, mark.is_some())?;
        }
        mark.map_or(Ok(()), |text| h5::mark(fresh.file(), text)).map_err(whole)?;
        fresh.close().map_err(whole)?;

        let mut output = OpenOptions::new().write(true).open(path)?;
        io::copy(&mut blueprint.source().stream(user_block), &mut output)?;
        Ok(())
    }

    /// Gives an object its attributes and its values.
    fn fill(
        &self,
        fresh: &Fresh,
        id: usize,
        object: &Object,
        has_new_mark: bool,
    ) -> Result<(), RescueError> {
        let blueprint = self.blueprint;
        let failed = |error| unwritable(&blueprint.path(id), &error);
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
                self.control.proceed().map_err(RescueError::from)
            })?;
            if !was_read {
                return Err(RescueError::Unsteady);
            }
        }
        open.close().map_err(failed)
    }
}

fn unwritable(what: &str, error: &hdf5::Error) -> RescueError {
    RescueError::Rebuild(what.into(), h5::cause(error))
}
