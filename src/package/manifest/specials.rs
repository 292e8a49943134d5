//! The manifest's table of a node's folders and symbolic links.

use super::files::{Placement, variant_name, variant_named};
use super::shell::Fact;
use crate::tree::special::{Form, Special};

#[derive(Clone, Debug, PartialEq)]
pub struct SpecialEntry {
    /// On the node.
    pub path: String,
    pub form: Form,
    /// One that is staged is in no archive: `kubelet-node` makes it from this row.
    pub placement: Placement,
}

impl SpecialEntry {
    pub(super) fn of(path: &str, special: &Special) -> Self {
        Self {
            path: path.to_owned(),
            form: special.form.clone(),
            placement: if special.is_staged {
                Placement::Staged
            } else {
                Placement::Direct
            },
        }
    }

    pub fn to_special(&self) -> Special {
        Special {
            is_staged: self.placement == Placement::Staged,
            ..Special::new(self.form.clone())
        }
    }
}

/// One row, whose columns `read_special` in `node/kubelet-node/specials.sh` knows too. A tab ends
/// the mode or the target, since both a target and a path may hold spaces.
impl Fact for SpecialEntry {
    fn spell(&self) -> Option<String> {
        let form = match &self.form {
            Form::Folder { mode } => format!("folder {mode:o}"),
            Form::Link { target } => format!("link {target}"),
        };
        Some(format!(
            "{} {form}\t{}",
            variant_name(self.placement),
            self.path
        ))
    }

    fn read(text: Option<&str>) -> Option<Self> {
        let (columns, path) = text?.split_once('\t')?;
        let (placement, form) = columns.split_once(' ')?;
        let form = match form.split_once(' ')? {
            ("folder", mode) => Form::Folder {
                mode: u32::from_str_radix(mode, 8).ok()?,
            },
            ("link", target) => Form::Link {
                target: target.to_owned(),
            },
            _ => return None,
        };
        Some(Self {
            path: path.to_owned(),
            form,
            placement: variant_named(placement)?,
        })
    }
}
