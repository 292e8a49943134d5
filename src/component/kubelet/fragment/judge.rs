//! The rules that hold for a fragment, whatever lies beneath it.

use super::places::{SPECIAL_SETTINGS, Special, Treatment};
use super::unknown::Unknowns;
use super::{Form, Fragment, Layer, REFUSED_BY_TOOL, SETTINGS_NOT_READ, Word};
use crate::base::source::{Span, Spanned};
use crate::catalog::Catalog;
use crate::catalog::version::{Minor, Version};
use crate::component::kubelet::args::{self, Arg, REMOVED_FLAG};
use crate::component::kubelet::config::{Config, Inputs, MainFile};
use crate::component::kubelet::decode::{self, Decoded, Reading};
use crate::component::kubelet::rules::eviction::DEFAULTS_DROPPED;
use crate::component::kubelet::rules::{self, NodeContext};
use crate::component::kubelet::{API_VERSION, KIND};
use crate::diagnostic::{Finding, Severity};
use crate::syntax::yaml::{self, Entry, Tree, Value};

const EVICTION_HARD: &str = "evictionHard";

impl Fragment {
    /// Reports what a kubelet of this version would refuse or ignore, and gives what is known of its configuration.
    pub fn judge(
        &self,
        version: &Version,
        node: &NodeContext,
        findings: &mut Vec<Finding>,
    ) -> Config {
        let minor = version.minor;
        self.report_refused_fields(minor, findings);
        let mut unknowns = Unknowns {
            catalog: Catalog::of(minor),
            findings,
            partly_known: Vec::new(),
            not_known: Vec::new(),
            is_any_found: false,
        };
        let fields = self.fields().map(|fields| unknowns.object(&fields, ""));
        let is_whole = self.form == Form::Whole && !unknowns.is_any_found;
        let args = self.args(minor, &mut unknowns);
        let Unknowns {
            partly_known,
            not_known,
            ..
        } = unknowns;

        let is_drop_in = self.form == Form::DropIn;
        let reading = if is_drop_in {
            Reading::AsDropIn
        } else {
            Reading::AsKubelet
        };
        let decoded = fields
            .map(|fields| decode::decode(&fields, minor, reading, findings))
            .unwrap_or_default();
        let (file, drop_ins) = if is_drop_in {
            (Decoded::default(), vec![decoded])
        } else {
            (decoded, Vec::new())
        };
        let main_file = if is_whole {
            MainFile::Given
        } else {
            MainFile::Unseen
        };
        let inputs = Inputs {
            version,
            main_file,
            file: &file,
            drop_ins: &drop_ins,
            args: &args,
            all_flags_known: false,
        };
        let mut config = Config::new(&inputs, findings);
        config.faulty.extend(not_known);
        findings.extend(check(&config, &partly_known, node));
        config.faulty.extend(partly_known);
        config
    }

    /// Merges the layers into one KubeletConfiguration.
    fn fields(&self) -> Option<Tree> {
        let layers = self.layers.iter().map(|layer| layer.fields.clone());
        let merged = layers.reduce(|below, above| yaml::merge(&below, &above))?;
        if self.form != Form::Partial {
            return Some(merged);
        }
        let header = [("apiVersion", API_VERSION), ("kind", KIND)].map(|(key, text)| Entry {
            key: key.into(),
            key_span: merged.span.clone(),
            value: Tree {
                value: Value::Scalar {
                    text: text.into(),
                    plain: false,
                },
                span: merged.span.clone(),
            },
        });
        let header = Tree {
            value: Value::Map(header.into()),
            span: merged.span.clone(),
        };
        Some(yaml::merge(&header, &without_nulls(&merged)))
    }

    fn args(&self, minor: Minor, unknowns: &mut Unknowns) -> Vec<Arg> {
        let mut words = Vec::new();
        for word in &self.words {
            if word.is_passed_on(minor, unknowns.findings) {
                words.push(unknowns.word(&word.text));
            }
        }
        let mut args = args::split(&words, minor, unknowns.findings);
        for arg in args.extract_if(.., |arg| arg.name.starts_with("--windows-")) {
            let message = format!(
                "only a kubelet for Windows has {}, and nodepack knows only the one for Linux",
                arg.name
            );
            let finding = SETTINGS_NOT_READ.finding(message).at(arg.span.as_ref());
            unknowns
                .findings
                .push(finding.with_help("remove the flag, unless the node runs Windows"));
        }
        for arg in &mut args {
            unknowns.arg(arg);
        }
        args
    }

    /// Reports the fields that a tool does not let through.
    fn report_refused_fields(&self, minor: Minor, findings: &mut Vec<Finding>) {
        for row in SPECIAL_SETTINGS.at(minor) {
            let Special {
                tool,
                treatment,
                other,
            } = row.value;
            for Layer { fields, .. } in self.layers.iter().filter(|layer| layer.tool == tool) {
                let Some(value) = fields.get(row.name) else {
                    continue;
                };
                if treatment == Treatment::Refused {
                    findings.push(refused(tool, row.name, &value.span));
                } else if treatment == Treatment::NeedsOther && fields.entry(other).is_none() {
                    // A warning, since an overlay of the document may still add the other field.
                    let finding = REFUSED_BY_TOOL.at(
                        &value.span,
                        format!("{tool} refuses {} without {other}", row.name),
                    );
                    findings.push(
                        finding
                            .with_severity(Severity::Warning)
                            .with_help(format!("add `{other}`")),
                    );
                }
            }
        }
    }
}

impl Word {
    /// Says whether the word is sure to reach the kubelet, and reports it if not.
    fn is_passed_on(&self, minor: Minor, findings: &mut Vec<Finding>) -> bool {
        let Spanned { value, span } = &self.text;
        let name = value.split('=').next().unwrap_or_default();
        let mut rows = SPECIAL_SETTINGS.at(minor);
        let Some(row) = rows.find(|row| row.name == name && row.value.tool == self.tool) else {
            return true;
        };
        findings.push(if row.value.treatment == Treatment::MayBeTaken {
            let taker = row.value.other;
            let message = format!("kubelet {minor} exits on {name}, unless this is {taker}, which keeps that flag for itself");
            REMOVED_FLAG.at(span, message).with_severity(Severity::Warning).judged_by("kubelet", minor)
        } else {
            refused(self.tool, name, span)
        });
        false
    }
}

fn refused(tool: &str, setting: &str, span: &Span) -> Finding {
    REFUSED_BY_TOOL.at(span, format!("{tool} does not let {setting} be set"))
}

/// Applies the rules. None may rest on a setting that is not known in full, except that the known
/// entries of a map or list are judged by themselves.
fn check(config: &Config, partly_known: &[&'static str], node: &NodeContext) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut judged = config.clone();
    // The tool adds flags of its own.
    let flags = config.catalog.flags().map(|flag| flag.setting());
    judged.faulty.extend(flags.filter(|name| {
        config.catalog.field(name).is_none() && !config.settings.contains_key(name)
    }));
    let unknown = judged.faulty.clone();
    judged.faulty.extend(partly_known);
    rules::check(&judged, node, &mut findings);
    for name in partly_known {
        judged.faulty = unknown.clone();
        judged
            .faulty
            .extend(config.settings.keys().filter(|other| *other != name));
        let mut alone = Vec::new();
        rules::check(&judged, node, &mut alone);
        alone.retain(|new| {
            !findings
                .iter()
                .any(|old| (&old.message, &old.span) == (&new.message, &new.span))
        });
        findings.extend(alone);
    }
    // A flag replaces all thresholds, but the base may have those that some fields lack.
    let is_by_flag = config
        .get(EVICTION_HARD)
        .is_some_and(|thresholds| thresholds.origin.flag().is_some());
    let knows_all_thresholds = (is_by_flag || config.main_file == MainFile::Given)
        && !partly_known.contains(&EVICTION_HARD);
    findings.retain(|finding| knows_all_thresholds || finding.rule != &DEFAULTS_DROPPED);
    findings
}

/// In a patch, `null` removes what the base has.
fn without_nulls(tree: &Tree) -> Tree {
    if !tree.is_map() {
        return tree.clone();
    }
    let entries = tree.present().map(|entry| Entry {
        value: without_nulls(&entry.value),
        ..entry.clone()
    });
    Tree {
        value: Value::Map(entries.collect()),
        span: tree.span.clone(),
    }
}
