//! The deep check of one file as part of its folder.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use dumpview_engine::series::{SeriesChecker, SetReport};
use dumpview_engine::work::{Control, WorkError};
use dumpview_engine::{Measures, Purpose, Report, Request};

use super::{Contents, Place};
use crate::options::Options;

/// A file's place in its series, and what is known of its checkpoint.
pub struct InSeries {
    pub(super) contents: Arc<Contents>,
    pub(super) place: Place,
    pub(super) part: usize,
    pub(super) known: Option<SetReport>,
}

impl InSeries {
    /// Carries out a request for this file as the check of the folder would. The other parts are
    /// not read deeply for it.
    pub fn check(
        &self,
        own: Request,
        options: &Options,
        control: &Arc<Control>,
    ) -> Result<(Report, Measures), WorkError> {
        let InSeries { contents, place, part, known } = self;
        let known: HashMap<&Path, &Report> = known
            .iter()
            .flat_map(SetReport::reports)
            .map(|report| (&*report.path, report))
            .collect();
        let mut measures = Measures::default();
        let check_part = |request: Request| {
            let path = request.file.path();
            if path != contents.checkpoint(*place).parts[*part].path {
                return Ok(known.get(path).map_or_else(
                    || request.file.quick_report(&options.ignore),
                    |&report| report.clone(),
                ));
            }
            let (report, measured) =
                options.check(Request { purpose: Purpose::Measures, ..request }, control)?;
            measures = measured;
            Ok(report)
        };
        let series = &contents.listing.series[place.series];
        let mut set = SeriesChecker::new(&contents.opening).check(
            series,
            place.position,
            own.options,
            &options.threads_under(control),
            check_part,
        )?;
        let report =
            set.parts.swap_remove(*part).map_err(|unopened| WorkError::Failed(unopened.error))?;
        // The measures are of the file as it is now, and would not fit another that is shown.
        match own.file.layout.source.disturbance() {
            Some(_) => Err(WorkError::Failed("the file has changed; r reads it again".into())),
            None => Ok((report, measures)),
        }
    }
}
