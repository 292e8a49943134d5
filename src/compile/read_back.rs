//! Where a profile's own templates or drop-ins have a say, the rendered files are what counts.

use std::collections::HashSet;

use crate::bundle::Bundle;
use crate::diagnostic::{Finding, Severity};
use crate::kubelet::config::{Config, MainFile};
use crate::node::rooted::{Root, Rooted};
use crate::profile::host::{Delivery, Host};
use crate::rules::{self, Surroundings};
use crate::{node, render};

/// Judges the rendered files as `lint` would, and gives the configuration that they really make.
pub fn read_back(
    host: &Host,
    bundle: &Bundle,
    intended: Config,
    surroundings: Surroundings,
    findings: &mut Vec<Finding>,
) -> Config {
    let mut files = Rooted::new(bundle);
    files.unit_folders.insert(0, &host.paths.unit_dir);
    files.unit_folders.dedup();
    let mut found = Vec::new();
    let node = node::assemble(&files, &host.version.value, &mut found);
    rules::check_node(&node, surroundings, &mut found);
    let known: HashSet<(&str, String)> =
        findings.iter().map(|finding| (finding.rule.name, finding.message.clone())).collect();
    let restated = |finding: &Finding| {
        known.contains(&(finding.rule.name, finding.message.clone()))
            || (finding.severity == Severity::Note && finding.rule.name == "deprecated-flag")
    };
    findings.extend(found.into_iter().filter(|finding| !restated(finding)).map(|mut finding| {
        finding.message = format!("in the rendered files, {}", finding.message);
        finding
    }));
    findings.extend(render::unit::lost_additions(
        host,
        &node,
        &intended,
        bundle.list(node.config.text("--config-dir")).is_empty(),
    ));
    if node.config.main_file == MainFile::Unseen && host.delivery == Delivery::DropIn {
        intended
    } else {
        node.config.with_origins_of(&intended)
    }
}
