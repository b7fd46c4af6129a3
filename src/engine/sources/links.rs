//! External links, and the arrays that they bring into the main file.

use dumpview_formats::{Array, ExternalLink, FileId, Named};

use super::lookup::{Explorer, Gap, MAX_LINKS, Object};
use super::{Flaw, Graft, LinkEnd, MAIN};

/// What lies behind the links of the main file.
#[derive(Default)]
struct Behind {
    arrays: Vec<Array>,
    grafts: Vec<Graft>,
    /// The links on the way here, each as its file and its path there.
    route: Vec<(FileId, String)>,
    is_partial: bool,
}

impl Explorer {
    pub(super) fn follow_links(&mut self, file: FileId) {
        let Ok(outline) = self.outline(file) else { return };
        for link in &outline.references.links {
            let target = self.target(file, link);
            let end = match target {
                Ok(_) => LinkEnd::Object,
                Err(Gap::Lost) => LinkEnd::DamagedFile,
                Err(Gap::Absent(_) | Gap::Barred(_)) => LinkEnd::Nowhere,
            };
            self.trail(file).links.insert(link.path.clone(), end);
            match target {
                Err(Gap::Absent(what)) => self.flag(file, Flaw::BrokenLink(what), &link.path),
                Err(Gap::Barred(what)) => self.flag(file, Flaw::Unfollowed(what), &link.path),
                Ok(_) | Err(Gap::Lost) => continue,
            };
        }
    }

    fn target(&mut self, file: FileId, link: &ExternalLink) -> Result<Object, Gap> {
        let other = self.file(file, &link.file, link.search)?;
        self.note_use(file, other, &link.path);
        self.object(other, &link.target)
    }

    /// Gives the main file the arrays behind its links. Returns the objects that it has gained, and
    /// whether there may be more.
    pub(super) fn graft_links(&mut self) -> (Vec<Graft>, bool) {
        let mut behind = Behind::default();
        for link in self.outline(MAIN).iter().flat_map(|outline| &outline.references.links) {
            if let Err(Gap::Barred(what)) = self.graft(MAIN, link, link.path.clone(), &mut behind) {
                self.flag(MAIN, Flaw::Unfollowed(what), &link.path);
                behind.is_partial = true;
            }
            behind.route.clear();
            self.trail(MAIN).followed.linked.push(std::mem::take(&mut behind.arrays));
        }
        (behind.grafts, behind.is_partial)
    }

    /// Lists under `path` what a link of a file leads to. It fails only at the limit.
    fn graft(
        &mut self,
        file: FileId,
        link: &ExternalLink,
        path: String,
        behind: &mut Behind,
    ) -> Result<(), Gap> {
        let object = match self.target(file, link) {
            Ok(object) => object,
            Err(gap) => {
                behind.is_partial |= !matches!(gap, Gap::Absent(_));
                return Ok(());
            }
        };
        let prefix = format!("{}/", object.path);
        behind.route.push((file, link.path.clone()));
        let leads_back =
            |(file, link): &(FileId, String)| *file == object.file && link.starts_with(&prefix);
        if behind.route.len() <= MAX_LINKS && !behind.route.iter().any(leads_back) {
            behind.is_partial |= !self.has_all_names(object.file);
            let outline = self.outline(object.file)?;
            let below = outline.names.range(prefix.clone()..);
            let below = below.take_while(|(name, _)| name.starts_with(&prefix));
            for (name, named) in outline.names.get_key_value(&object.path).into_iter().chain(below)
            {
                let path = format!("{path}{}", &name[object.path.len()..]);
                // A long path costs as much memory as a further array.
                self.spend(1 + path.len() / size_of::<Array>())?;
                match *named {
                    Named::Array(id) => {
                        let source = self.resolve(object.file, id, 0);
                        behind.arrays.extend(source.map(|source| self.linked(path, &source)));
                    }
                    Named::Link(position) => {
                        self.graft(object.file, &outline.references.links[position], path, behind)?;
                    }
                    Named::Group | Named::Alias(_) => {}
                }
            }
            behind.grafts.push(Graft { path, file: object.file, target: object.path });
        }
        behind.route.pop();
        Ok(())
    }
}
