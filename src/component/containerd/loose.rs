//! containerd's files among files that are given one by one, whose places on the node are not known.

use std::path::Path;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::files::{ConfigFiles, Places, Target};
use super::hosts::{self, HostsFile};
use super::unit::{SERVICE, Unit};
use super::{Containerd, STOCK_CONFIG};
use crate::base::source::Source;
use crate::catalog::containerd::{Catalog, MINORS};
use crate::syntax::toml;
use crate::tree::workspace::normalize;

/// What a file is to containerd.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Config,
    Hosts,
    Unit,
    UnitDropIn,
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Gives the path by which a loose file is known.
pub fn path_of(source: &Source) -> String {
    normalize(Path::new(&source.name)).display().to_string()
}

/// Tells containerd's files from all others. It goes by lines, since a broken file must be known too.
pub fn role_of(source: &Arc<Source>) -> Option<Role> {
    let name = base_name(&source.name);
    let lines = source.text.lines().map(str::trim);
    let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    let runs = |wanted: &str| {
        let commands = lines
            .clone()
            .filter_map(|line| line.strip_prefix("ExecStart="));
        let mut programs = commands.filter_map(|command| command.split_whitespace().next());
        programs.any(|program| base_name(program) == wanted)
    };
    if name == SERVICE && !runs("kubelet") {
        return Some(Role::Unit);
    }
    if source.name.contains("containerd.service.d/")
        || (source.has_ending(".conf") && runs("containerd"))
    {
        return Some(Role::UnitDropIn);
    }
    if name == hosts::FILE_NAME {
        return Some(Role::Hosts);
    }
    let is_named_so = source.has_ending(".toml");
    let Some(first) = lines.clone().next() else {
        return is_named_so.then_some(Role::Config);
    };
    // A script or a YAML file may hold a config without being one.
    let starts_as_toml = first.starts_with('[')
        || first
            .split_once('=')
            .is_some_and(|(key, _)| !key.trim().contains([' ', ':']));
    if source.text.starts_with("#!") || !(is_named_so || starts_as_toml) {
        return None;
    }
    if lines.clone().any(|line| line.starts_with("[plugins.")) {
        return Some(Role::Config);
    }
    if lines.clone().any(|line| line.starts_with("[host.")) {
        return Some(Role::Hosts);
    }
    if !is_named_so {
        return None;
    }
    let schema = &Catalog::of(MINORS[0].version).schema;
    let before_tables = lines.clone().take_while(|line| !line.starts_with('['));
    let mut starts = before_tables.chain(lines.filter_map(|line| line.strip_prefix('[')));
    let is_known = |line: &str| {
        let key = line
            .split(['.', ']', '=', ' ', ':'])
            .next()
            .unwrap_or_default();
        schema.child(key).is_some()
    };
    let is_broken_stock = || name == base_name(STOCK_CONFIG) && toml::read(source).is_err();
    (starts.any(is_known) || is_broken_stock()).then_some(Role::Config)
}

#[derive(Default)]
pub struct LooseFiles {
    /// Every file that was given, since a config may import one of any name.
    all: IndexMap<String, Arc<Source>>,
    /// The paths of the configs, and of what they import.
    configs: IndexSet<String>,
    hosts: Vec<Arc<Source>>,
    unit: Option<Arc<Source>>,
    unit_drop_ins: Vec<Arc<Source>>,
}

impl Places for LooseFiles {
    fn read(&self, path: &str) -> Option<Arc<Source>> {
        self.all.get(path).cloned()
    }

    /// An absolute path is one on the node, so a file stands for it by its name alone.
    fn find(&self, target: &Target) -> Vec<String> {
        let mut paths: Vec<String> = self.all.keys().cloned().collect();
        let stands_for_it = |path: &str| {
            let name = base_name(path);
            let is_stock = name == base_name(STOCK_CONFIG) && target.pattern.is_some();
            self.configs.contains(path)
                && !target.is_relative
                && !is_stock
                && target.matches(&format!("{}/{name}", target.folder()))
        };
        paths.retain(|path| target.matches(path) || stands_for_it(path));
        paths.sort_by(|a, b| base_name(a).cmp(base_name(b)));
        paths
    }

    /// What lies beside a config has been added to the files.
    fn sees_all(&self, target: &Target) -> bool {
        target.is_relative
    }
}

impl LooseFiles {
    pub fn among(sources: &[Arc<Source>]) -> Self {
        let mut files = Self::default();
        let has_name = |name: &str| sources.iter().any(|source| base_name(&source.name) == name);
        let has_only_its_unit = has_name(SERVICE) && !has_name("kubelet.service");
        for source in sources {
            let is_nameless_drop_in = source.has_ending(".conf")
                && source.text.contains("[Service]")
                && !format!("{} {}", source.name, source.text)
                    .to_lowercase()
                    .contains("kube");
            let by_company = (has_only_its_unit && is_nameless_drop_in).then_some(Role::UnitDropIn);
            files.all.insert(path_of(source), Arc::clone(source));
            match role_of(source).or(by_company) {
                Some(Role::Config) => files.configs.extend([path_of(source)]),
                Some(Role::Hosts) => files.hosts.push(Arc::clone(source)),
                Some(Role::Unit) => files.unit = Some(Arc::clone(source)),
                Some(Role::UnitDropIn) => files.unit_drop_ins.push(Arc::clone(source)),
                None => {}
            }
        }
        files
            .unit_drop_ins
            .sort_by(|a, b| base_name(&a.name).cmp(base_name(&b.name)));
        for path in files.configs.clone() {
            let reached = ConfigFiles::read(Some(&path), Vec::new(), &files);
            files.configs.extend(reached.files.keys().cloned());
        }
        files
    }

    pub fn has_toml(&self, source: &Arc<Source>) -> bool {
        self.configs.contains(&path_of(source))
            || self.hosts.iter().any(|own| Arc::ptr_eq(own, source))
    }

    pub fn has_unit(&self, source: &Arc<Source>) -> bool {
        self.unit
            .iter()
            .chain(&self.unit_drop_ins)
            .any(|own| Arc::ptr_eq(own, source))
    }

    pub fn containerd(&self) -> Option<Containerd> {
        let units = self.unit.iter().chain(&self.unit_drop_ins);
        let unit_files = units.map(|source| (source.name.clone(), Arc::clone(source)));
        let unit = Unit::read(unit_files.collect(), self.unit.is_some(), |_| None);
        if unit.files.is_empty() && self.configs.is_empty() && self.hosts.is_empty() {
            return None;
        }
        let read = |path: &str, flags| ConfigFiles::read(Some(path), flags, self);
        let mut strays: Vec<Arc<ConfigFiles>> = Vec::new();
        for path in &self.configs {
            if !strays.iter().any(|files| files.files.contains_key(path)) {
                let files = read(path, Vec::new());
                strays.retain(|other| {
                    other
                        .main_path()
                        .is_none_or(|path| !files.files.contains_key(path))
                });
                strays.push(files);
            }
        }
        let named = unit.config_flag();
        let wanted = base_name(named.as_ref().map_or(STOCK_CONFIG, |flag| &flag.value));
        let has_name = |files: &Arc<ConfigFiles>| files.main_path().map(base_name) == Some(wanted);
        let is_drop_in = |files: &Arc<ConfigFiles>| {
            let folder = files.main_path().and_then(|path| path.rsplit('/').nth(1));
            folder.is_some_and(|folder| folder.ends_with(".d"))
        };
        let main = strays.iter().position(has_name);
        let main = main.or_else(|| strays.iter().position(|files| !is_drop_in(files)));
        let main = main.map(|index| strays.remove(index));
        let files = main.and_then(|main| Some(read(main.main_path()?, unit.settings())));
        let hosts = self.hosts.iter().cloned();
        Some(Containerd {
            version: unit.stated_version(),
            registries: hosts.map(|source| HostsFile::read(source, None)).collect(),
            unit,
            files,
            strays,
            ..Containerd::default()
        })
    }
}
