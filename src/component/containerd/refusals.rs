//! What makes containerd exit while it loads its files.

use super::load::Loader;
use crate::base::source::{Encoding, Spanned};
use crate::catalog::containerd::names::PLUGINS;
use crate::catalog::containerd::{Behaviour, Catalog};
use crate::component::kubelet::installed::NOT_READ;
use crate::diagnostic::{Finding, quoted, rules};
use crate::syntax::toml::{Document, NewSyntax, Path, TOML_SYNTAX};

rules! {
    WRONG_TYPE = "containerd-wrong-type", Error,
        "containerd exits on a value that is not of its setting's type.",
        "write the value as that type; numbers and booleans take no quotes", [Loss];
    CONFIG_VERSION = "containerd-config-version", Error,
        "containerd exits on a config `version` above its own, and 2.3.0 to 2.3.4 on an import whose version is above the main file's.",
        "write every file in one config version that this containerd reads";
    PLUGIN_NAME = "containerd-plugin-name", Error,
        "From config version 2 a plugin goes by its whole name, in quotes, and containerd exits on a short one.",
        "write the name as in `[plugins.\"io.containerd.grpc.v1.cri\"]`";
    PROXY_TYPE = "containerd-proxy-type", Error,
        "containerd panics on a proxy plugin whose `type` it does not know. An import that repeats the plugin's table replaces all of it.",
        "set `type` to snapshot, content, diff or sandbox";
}

/// Each type by its short and its whole name (`LoadPlugins` in cmd/containerd/server/server.go).
const PROXY_TYPES: [&str; 8] = [
    "snapshot",
    "io.containerd.snapshotter.v1",
    "content",
    "io.containerd.content.v1",
    "diff",
    "io.containerd.differ.v1",
    "sandbox",
    "io.containerd.sandbox.controller.v1",
];

pub(super) fn not_text(path: &str) -> Finding {
    let message = format!(
        "{} cannot be read as text, so it is not judged",
        quoted(path)
    );
    let help = "save the file as UTF-8, and run as a user who may read it";
    NOT_READ.finding(message).with_help(help)
}

/// Reports what this release's parser refuses in a file that is otherwise TOML.
pub(super) fn dialect_faults(document: &Document, catalog: &Catalog) -> Vec<Finding> {
    let start = document.source.span(0..0);
    let mut faults = Vec::new();
    let encoding = match document.source.encoding {
        Encoding::Utf16 => Some("the file is UTF-16"),
        Encoding::Utf8WithMark if !catalog.has(Behaviour::SkipsByteOrderMark) => {
            Some("the file starts with a byte order mark")
        }
        _ => None,
    };
    if let Some(cause) = encoding {
        let finding = TOML_SYNTAX.at(&start, format!("{cause}, which containerd cannot read"));
        faults.push(finding.with_help("save the file as UTF-8 without a byte order mark"));
    }
    for novelty in &document.novelties {
        let what = match novelty.syntax {
            NewSyntax::TrailingComma => "a comma before the closing brace",
            NewSyntax::Escape => "the escapes `\\x` and `\\e`",
            NewSyntax::LineBreak => continue,
        };
        if catalog.has(Behaviour::RefusesNewerToml) {
            let message = format!("containerd's TOML does not allow {what}");
            faults.push(
                TOML_SYNTAX
                    .at(&novelty.span, message)
                    .with_help("remove it"),
            );
        }
    }
    faults
}

impl Loader<'_> {
    pub(super) fn refuse_newer_import(&mut self, stated: &Spanned<i64>) {
        let first = self.first_version.get_or_insert_with(|| stated.clone());
        if stated.value > first.value && self.catalog.has(Behaviour::RefusesNewerImport) {
            let message = format!(
                "the import has version = {}, above the main file's {}, so containerd exits",
                stated.value, first.value
            );
            let finding = CONFIG_VERSION.at(&stated.span, message);
            self.refusals
                .push(finding.also(Some(&first.span), "the main file's"));
        }
    }

    pub(super) fn refuse_newer_version(&mut self) {
        let highest = self.catalog.config_version();
        if let Some(stated) = &self.last_version
            && stated.value > highest
            && self.has(Behaviour::RefusesNewerVersion)
        {
            let number = stated.value;
            let message = format!(
                "version = {number} is above {highest}, the highest that containerd reads, so it exits"
            );
            self.refusals.push(CONFIG_VERSION.at(&stated.span, message));
        }
    }

    /// Mirrors `ValidateV2` of 1.x and `ValidateVersion` of 2.x.
    pub(super) fn refuse_short_names(&mut self) {
        let wants_four_parts = self.has(Behaviour::WantsFourPartNames);
        if wants_four_parts && self.version() < 2 {
            return;
        }
        let mut names = self.listed.clone();
        if wants_four_parts {
            for table in self.merged.children(&Path::of(&[PLUGINS])) {
                let span = self.merged.span_of(&table);
                names.extend(
                    span.map(|span| (PLUGINS, Spanned::new(table.name().to_owned(), &span))),
                );
            }
        }
        for (list, Spanned { value: name, span }) in names {
            let is_short = name.split('.').count() < if wants_four_parts { 4 } else { 2 };
            let lacks_prefix =
                self.has(Behaviour::WantsNamePrefix) && !name.starts_with("io.containerd.");
            if is_short || lacks_prefix {
                let message = format!(
                    "{} in {list} is not a plugin's whole name, as config version 2 needs, so containerd exits",
                    quoted(&name)
                );
                let whole = self
                    .catalog
                    .plugins()
                    .find(|whole| whole.ends_with(&format!(".{name}")));
                let help = whole.map(|whole| format!("write \"{whole}\", with the quotes"));
                self.refusals
                    .push(PLUGIN_NAME.at(&span, message).with_help(help));
            }
        }
    }

    pub(super) fn refuse_untyped_proxies(&mut self) {
        for table in self.merged.children(&Path::of(&["proxy_plugins"])) {
            let stated = self.merged.get(&table.join(&["type"]));
            let name = stated.and_then(|stated| stated.value.as_str());
            if name.is_some_and(|name| PROXY_TYPES.contains(&name)) {
                continue;
            }
            let message = format!(
                "{} in proxy_plugins has no known type, so containerd exits",
                quoted(table.name())
            );
            let finding = PROXY_TYPE
                .finding(message)
                .at(stated.map(|stated| &stated.span));
            self.refusals
                .push(finding.at(self.merged.span_of(&table).as_ref()));
        }
    }
}
