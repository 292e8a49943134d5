//! Files given one by one, whose places on the node are not known.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::base_name;
use super::classify::{self, ConfigFile, Form, Syntax};
use super::{CONFIG_NOT_READ, Files, TlsFiles};
use super::{EnvironmentFiles, foreign};
use crate::base::source::Source;
use crate::component::containerd::{self, Containerd};
use crate::component::kernel;
use crate::component::kubeadm::{self, Standing, document};
use crate::component::kubelet::config::Config;
use crate::component::kubelet::credential_providers::{self, CONFIG_FLAG, ProviderFile, Providers};
use crate::component::kubelet::decode::CONFIG_TYPE;
use crate::component::kubelet::kubeconfig::{Kubeconfig, Role};
use crate::diagnostic::Finding;
use crate::syntax::systemd::unit;
use crate::tree::root::Root;

#[derive(Default)]
pub struct LooseFiles {
    main_unit: Option<Arc<Source>>,
    unit_drop_ins: Vec<Arc<Source>>,
    env_files: Vec<Arc<Source>>,
    configs: Vec<ConfigFile>,
    config_drop_ins: Vec<ConfigFile>,
    kubeconfigs: Vec<Kubeconfig>,
    providers: Vec<ProviderFile>,
    kubeadm_configs: Vec<Arc<Source>>,
    slices: Vec<String>,
    kernel: kernel::found::Found,
    containerd: containerd::loose::LooseFiles,
}

fn file_name(config: &ConfigFile) -> &str {
    base_name(&config.root.span.source.name)
}

impl LooseFiles {
    pub fn new(sources: &[Arc<Source>], findings: &mut Vec<Finding>) -> Self {
        let mut files = Self {
            containerd: containerd::loose::LooseFiles::among(sources),
            ..Self::default()
        };
        for source in sources {
            if files.containerd.has_toml(source) || files.kernel.take(source) {
                continue;
            }
            if let Some(finding) = foreign::by_syntax(source) {
                findings.push(finding);
                continue;
            }
            match classify::syntax(source) {
                Syntax::Unit => files.add_unit(source, findings),
                Syntax::Environment => files.env_files.push(Arc::clone(source)),
                Syntax::Yaml if document::is_for_kubeadm(source) => {
                    files.kubeadm_configs.push(Arc::clone(source))
                }
                Syntax::Yaml => {
                    let content = classify::yaml_content(source, findings);
                    let is_drop_in = |config: &ConfigFile| {
                        config.form == Form::File && source.name.ends_with(".conf")
                    };
                    let (drop_ins, configs): (Vec<_>, Vec<_>) =
                        content.configs.into_iter().partition(is_drop_in);
                    files.config_drop_ins.extend(drop_ins);
                    files.configs.extend(configs);
                    files.kubeconfigs.extend(content.kubeconfig);
                    files.providers.extend(content.providers);
                }
            }
        }
        files
            .unit_drop_ins
            .sort_by(|a, b| base_name(&a.name).cmp(base_name(&b.name)));
        files
            .config_drop_ins
            .sort_by(|a, b| file_name(a).cmp(file_name(b)));
        files
    }

    fn add_unit(&mut self, source: &Arc<Source>, findings: &mut Vec<Finding>) {
        let name = &source.name;
        // Without a telling name, a command that resets no other is the unit's own.
        let commands: Vec<&str> = source
            .lines()
            .filter_map(|line| source.text[line].trim().strip_prefix("ExecStart="))
            .collect();
        let is_whole =
            source.has_ending(".service") || (!commands.is_empty() && !commands.contains(&""));
        let is_drop_in = source.has_ending(".conf") || !is_whole;
        let is_foreign = if is_drop_in {
            name.contains(".service.d/") && !name.contains("kubelet.service.d/")
        } else {
            !base_name(name).contains("kubelet") && !source.text.contains("/kubelet")
        };
        if is_foreign || self.containerd.has_unit(source) || source.has_ending(".slice") {
            self.slices.push(base_name(name).into());
            self.slices
                .extend(super::created_cgroups(&unit::parse(source, findings)));
        } else if is_drop_in {
            self.unit_drop_ins.push(Arc::clone(source));
        } else if let Some(first) = &self.main_unit {
            let finding = CONFIG_NOT_READ.at(
                &source.span(0..0),
                format!(
                    "a node has one kubelet.service, so {name} is not judged beside {}",
                    first.name
                ),
            );
            findings
                .push(finding.with_help("give each node's files in a run of their own".to_owned()));
        } else {
            self.main_unit = Some(Arc::clone(source));
        }
    }
}

impl Files for LooseFiles {
    fn main_unit(&self) -> Option<Arc<Source>> {
        self.main_unit.clone()
    }

    fn unit_drop_ins(&self) -> Vec<Arc<Source>> {
        self.unit_drop_ins.clone()
    }

    /// A file takes the place of the path with its name; any others fill the remaining places.
    fn env_files(&self, paths: &[&str]) -> EnvironmentFiles {
        let mut positions: HashMap<&str, usize> = HashMap::new();
        for (position, path) in paths.iter().enumerate() {
            positions.entry(base_name(path)).or_insert(position);
        }
        let position_of = |file: &Arc<Source>| positions.get(base_name(&file.name)).copied();
        let mut files = self.env_files.clone();
        files.sort_by_key(|file| position_of(file).unwrap_or(usize::MAX));
        let unnamed = files.iter().filter(|file| position_of(file).is_none());
        // Debian's and RPM's places for one file have the same name.
        let given: HashSet<&str> = files.iter().map(|file| base_name(&file.name)).collect();
        let mut open: Vec<&str> = paths.to_vec();
        open.retain(|path| !given.contains(base_name(path)));
        let names: HashSet<&str> = open.iter().map(|path| base_name(path)).collect();
        let are_all = unnamed.clone().count() >= names.len();
        // Nothing says which place a file of another name takes, so none is called missing.
        if unnamed.count() > 0 {
            open.clear();
        }
        EnvironmentFiles {
            missing: open.into_iter().map(str::to_owned).collect(),
            sources: files,
            are_all,
        }
    }

    fn main_configs(&self, path: Option<&str>, findings: &mut Vec<Finding>) -> Vec<ConfigFile> {
        let wanted = path.map(base_name);
        if let Some(named) = self
            .config_drop_ins
            .iter()
            .find(|config| Some(file_name(config)) == wanted)
        {
            return vec![named.clone()];
        }
        let mistaken = self.kubeconfigs.iter().find(|file| {
            self.configs.is_empty() && Some(base_name(&file.root.span.source.name)) == wanted
        });
        if let Some(kubeconfig) = mistaken {
            findings.push(CONFIG_TYPE.at(
                &kubeconfig.root.span,
                "--config names a kubeconfig: its kind is `Config`, not `KubeletConfiguration`",
            ));
        }
        self.configs.clone()
    }

    fn config_drop_ins(&self, _folder: Option<&str>, _: &mut Vec<Finding>) -> Vec<ConfigFile> {
        self.config_drop_ins.clone()
    }

    /// A file takes the role of the flag whose path has its name.
    fn kubeconfigs(&self, config: &Config, _: &mut Vec<Finding>) -> Vec<Kubeconfig> {
        let mut files = self.kubeconfigs.clone();
        for file in &mut files {
            let name = base_name(&file.root.span.source.name);
            let names_it = |role: &Role| base_name(config.text(role.flag())) == name;
            file.role = Role::ALL.into_iter().find(names_it);
        }
        files
    }

    /// The flag is taken to name a folder where it is spelt as one, or where no one file can be meant.
    fn providers(&self, config: &Config, _: &mut Vec<Finding>) -> Providers {
        let path = config.text(CONFIG_FLAG);
        let name = base_name(path);
        let mut given = self
            .providers
            .iter()
            .map(|file| base_name(&file.root.span.source.name));
        let is_file = path.is_empty()
            || credential_providers::is_read_from_folder(name)
            || given.any(|given| given == name);
        let is_spelt_as_folder = path.ends_with('/') || path.ends_with(".d");
        let fewest = if is_spelt_as_folder { 1 } else { 2 };
        Providers {
            files: self.providers.clone(),
            is_folder: !is_file && self.providers.len() >= fewest,
            programs: None,
        }
    }

    fn tls_files(&self, _: &Config) -> TlsFiles {
        TlsFiles::new()
    }

    fn kernel(&self) -> kernel::found::Found {
        self.kernel.clone()
    }

    fn root(&self) -> Option<&dyn Root> {
        None
    }

    fn kubeadm(&self) -> kubeadm::Found {
        kubeadm::Found {
            sources: self.kubeadm_configs.clone(),
            standing: Standing::Given,
            discovery: self.kubeconfigs.clone(),
        }
    }

    fn containerd(&self) -> Option<Containerd> {
        self.containerd.containerd()
    }

    fn slices(&self) -> Vec<String> {
        self.slices.clone()
    }
}
