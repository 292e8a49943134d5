//! Keys, tables and plugins that this release does not have.

use indexmap::IndexMap;

use super::{Context, losses};
use crate::base::suggest;
use crate::catalog::containerd::names::{self, PLUGINS, SYSTEMD_CGROUP};
use crate::catalog::containerd::schema::{ANY_KEY, Schema, Type};
use crate::catalog::containerd::{Catalog, MINORS, long_name};
use crate::component::containerd::config::Config;
use crate::component::containerd::ignored::{Cause, Ignored, Unknown};
use crate::component::containerd::meaning::Runtime;
use crate::diagnostic::{Finding, quoted, rules};
use crate::syntax::toml::{self, Path};

rules! {
    UNKNOWN_SETTING = "containerd-unknown-setting", Ignored,
        "containerd ignores a key, a table or a plugin that it does not know. 1.x says nothing, and 2.x logs some of them.",
        "correct the name, or remove it", [Loss];
}

/// Suggestions are slow, and a file with more faults than this is not containerd's.
const MOST_FINDINGS: usize = 200;

pub(super) fn check(cx: &mut Context) {
    let config = cx.config;
    let mut firsts: IndexMap<Path, (&Ignored, &Unknown)> = IndexMap::new();
    for ignored in &config.ignored {
        if let Cause::Unknown(unknown) = &ignored.cause
            && !losses::is_misplaced(config, ignored)
            && !is_left_over(ignored)
        {
            firsts
                .entry(unknown.path.prefix(unknown.known + 1))
                .or_insert((ignored, unknown));
        }
    }
    for (ignored, unknown) in firsts.into_values().take(MOST_FINDINGS) {
        cx.report(describe(config.catalog, ignored, unknown));
    }
    for runtime in config.runtimes().iter().take(MOST_FINDINGS) {
        check_options(cx, runtime);
    }
}

/// Says whether it is some other release's default, as `containerd config default` prints them all.
pub(super) fn is_left_over(ignored: &Ignored) -> bool {
    let name = ignored.name();
    let mut catalogs = MINORS.iter().map(|minor| Catalog::of(minor.version));
    catalogs.any(|catalog| catalog.default_of(&name).as_ref() == Some(&ignored.value))
}

fn describe(catalog: &Catalog, ignored: &Ignored, unknown: &Unknown) -> Finding {
    let key = unknown.path.key(unknown.known);
    let table = unknown.path.prefix(unknown.known);
    let is_plugin = unknown.known == 1 && table.name() == PLUGINS;
    let subject = if is_plugin && !ignored.path.key(1).contains('.') && ignored.path.len() > 3 {
        let header = format!("[{}]", ignored.path.parent());
        format!(
            "the plugin {} of {}",
            quoted(ignored.path.key(1)),
            quoted(&header)
        )
    } else if is_plugin {
        format!("the plugin {}", quoted(ignored.path.key(1)))
    } else if unknown.known + 1 < unknown.path.len() {
        format!(
            "the table {}, which holds {},",
            quoted(key),
            quoted(ignored.path.name())
        )
    } else {
        quoted(key)
    };
    let name = ignored.name();
    let having: Vec<_> = MINORS
        .iter()
        .filter(|minor| Catalog::of(minor.version).type_of(&name).is_some())
        .collect();
    let own = catalog.minor.version.first();
    let fate = match (having.first(), having.last()) {
        (_, Some(last)) if last.version.first() < own => {
            format!("was removed after {}", last.version)
        }
        (Some(first), _) if first.version.first() > own => {
            format!("exists only from {}", first.version)
        }
        _ if table.is_empty() => "is unknown at the top level".into(),
        _ if is_plugin => "is unknown".into(),
        _ => {
            let depth = ignored
                .path
                .len()
                .saturating_sub(unknown.path.len() - unknown.known);
            format!(
                "is unknown in {}",
                quoted(&format!("[{}]", ignored.path.prefix(depth)))
            )
        }
    };
    let message = format!("{subject} {fate}, so containerd ignores it");
    let help = if key == "systemd_cgroup" {
        Some(format!(
            "set `{SYSTEMD_CGROUP}` in the runtime's `options` table"
        ))
    } else if having.is_empty() || is_plugin {
        hint(catalog, &table, key, &unknown.path)
    } else {
        Some("remove it".into())
    };
    UNKNOWN_SETTING.at(&ignored.span, message).with_help(help)
}

fn hint(catalog: &Catalog, table: &Path, key: &str, path: &Path) -> Option<String> {
    let siblings = catalog.schema.find(table)?;
    if catalog
        .plugins()
        .any(|plugin| table.name() == PLUGINS && plugin == long_name(key))
    {
        return Some(format!("write its whole name, \"{}\"", long_name(key)));
    }
    if let Some(help) = suggest::did_you_mean(key, siblings.names())
        && (table.name() != PLUGINS || suggest::is_slip(key, siblings.names()))
    {
        return Some(help);
    }
    if catalog.runc_options.child(key).is_some() {
        let options = catalog.path_of(&names::of_runtime("runc", &["options"]));
        return Some(format!("it belongs in `[{options}]`"));
    }
    if let Some(place) = place_of(key, &catalog.schema, &Path::default()) {
        return Some(if place.is_empty() {
            "it belongs at the top of the file, above every table".into()
        } else {
            format!("it belongs in `[{place}]`")
        });
    }
    let is_in_map = catalog
        .schema
        .find(&table.parent())
        .is_some_and(|it| it.of == Type::Map);
    let is_split_name = (is_in_map || table.name() == PLUGINS) && path.len() > table.len() + 1;
    is_split_name.then(|| "if a name has dots in it, put the whole of it in quotes".into())
}

/// Finds the first table that has a key of this name.
fn place_of(key: &str, schema: &Schema, path: &Path) -> Option<Path> {
    if schema.keys.contains_key(key) {
        return Some(path.clone());
    }
    schema.keys.iter().find_map(|(name, child)| {
        let name = if &**name == ANY_KEY { "NAME" } else { name };
        place_of(key, child, &path.join(&[name]))
    })
}

/// No release logs a misspelt option, since `options` is free-form until a pod starts.
fn check_options(cx: &mut Context, runtime: &Runtime) {
    let config: &Config = cx.config;
    if !runtime.has_runc_options() {
        return;
    }
    let known = &config.catalog.runc_options;
    let options = runtime.options();
    for key in config.keys(&options).iter().take(MOST_FINDINGS) {
        let path = options.join(&[key]);
        let Some(span) = config.span(&path) else {
            continue;
        };
        let name = known
            .names()
            .find(|name| config.catalog.takes_for(key, name));
        let winner = name.and_then(|name| config.runc_option(runtime, name));
        let is_empty = config
            .get(&path)
            .is_some_and(|setting| toml::is_zero(&setting.value));
        let was_known = Catalog::of(MINORS[0].version)
            .runc_options
            .child(key)
            .is_some();
        if winner.is_some_and(|winner| winner.span.as_ref() == Some(&span))
            || (is_empty && was_known)
        {
            continue;
        }
        let message = format!(
            "{} is no option of runc, so containerd ignores it for the runtime {}",
            quoted(key),
            quoted(&runtime.handler)
        );
        let help = suggest::did_you_mean(key, known.names());
        cx.report(UNKNOWN_SETTING.at(&span, message).with_help(help));
    }
}
