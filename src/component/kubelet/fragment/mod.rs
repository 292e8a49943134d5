//! Kubelet settings inside other tools' documents.
//!
//! [`read`] finds them in one file, where `data/fragments.tsv` says that they lie. [`gather`] gives
//! them the versions that the files of one run state, and [`Fragment::judge`] applies the rules
//! that hold whatever base the tool puts beneath them.

mod collect;
mod embedded;
mod files;
mod flags;
mod judge;
mod node;
mod patch;
mod placeholder;
mod places;
mod script;
mod slips;
mod text;
mod unknown;
mod versions;

use std::sync::Arc;

use self::collect::Collector;
use self::node::Document;
pub use self::versions::gather;
use crate::base::source::{Source, Span, Spanned};
use crate::catalog::version::Version;
use crate::diagnostic::{Finding, rules};
use crate::syntax::yaml::Tree;

rules! {
    PLACEHOLDER = "placeholder", Warning,
        "A value that a template or a script fills in later cannot be judged.",
        "check the rendered document, or waive this rule", [Unjudged];
    SETTINGS_NOT_READ = "settings-not-read", Warning,
        "The place holds kubelet settings, or may, in a form that nodepack does not read.",
        "check the node's own files with `lint --root`, or waive this rule", [Unjudged];
    REFUSED_BY_TOOL = "refused-by-tool", Error,
        "The tool that reads the document refuses it, so the setting never reaches a kubelet.",
        "remove the setting";
    IGNORED_BY_TOOL = "ignored-by-tool", Warning,
        "The tool passes over, or refuses, a key, a kubeadm patch or a part of the user data that is not named or placed as it expects.",
        "correct the name";
    NO_VERSION = "no-version", Blocking,
        "What a kubelet accepts depends on its version, which nodepack never guesses.",
        "give `--kubernetes-version`";
    VERSION_OF_DOCUMENT = "version-of-document", Note,
        "A document that states its Kubernetes version is judged by it, whatever `--kubernetes-version` says.",
        "use `nodepack diff FILE --to VERSION` to see what another version would change";
}

/// The settings that a document gives one kind of node.
#[derive(Clone)]
pub struct Fragment {
    /// As in "Cluster API".
    tool: &'static str,
    /// As in `KubeadmConfigTemplate/workers/joinConfiguration`.
    pub label: String,
    pub span: Span,
    /// The kubelet's version, if a document states it.
    version: Option<Spanned<Version>>,
    form: Form,
    /// Later ones are merged over earlier ones.
    layers: Vec<Layer>,
    words: Vec<Word>,
}

/// How a fragment's config reaches the kubelet.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// The tool merges it into a config that the document does not show.
    Partial,
    /// It is the file that the fragment's `--config` names.
    Whole,
    /// It is a file of `--config-dir`.
    DropIn,
}

/// Some fields of a KubeletConfiguration.
#[derive(Clone)]
struct Layer {
    /// The tool that reads them first.
    tool: &'static str,
    fields: Tree,
}

/// A word of the kubelet's command line.
#[derive(Clone)]
struct Word {
    /// The tool that reads it first.
    tool: &'static str,
    text: Spanned<String>,
}

/// What one file of another tool holds.
pub struct Found {
    documents: Vec<Document>,
    findings: Vec<Finding>,
}

/// Reads a file, if it is another tool's.
pub fn read(source: &Arc<Source>) -> Option<Found> {
    let mut collector = Collector::default();
    let documents = collector.whole_file(source)?;
    if !collector.encoded.is_empty() {
        source.conceal(collector.encoded);
    }
    Some(Found {
        documents,
        findings: collector.findings,
    })
}
