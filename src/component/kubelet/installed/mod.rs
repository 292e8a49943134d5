//! A node's existing files, taken together: the unit gives the flags, and the flags name the rest.

pub mod classify;
mod command_line;
mod foreign;
pub mod loose;
pub mod rooted;
mod wrapper;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::classify::{ConfigFile, Form};
pub use self::command_line::PROGRAM;
use super::args::{self, Arg};
use super::config::{Config, Inputs, MainFile, drop_ins};
use super::credential_providers::Providers;
use super::decode::{self, Decoded, Reading};
use super::kubeconfig::Kubeconfig;
use crate::base::source::Source;
use crate::catalog::Catalog;
use crate::catalog::version::Version;
use crate::component::containerd::Containerd;
use crate::component::kernel;
use crate::component::kubeadm::{self, handover::Handover};
use crate::diagnostic::{Finding, quoted, rules};
use crate::syntax::systemd::env_file;
use crate::syntax::systemd::service::{self, Environment};
use crate::syntax::systemd::unit::{self, Directive};
use crate::syntax::yaml::read::Duplicate;
use crate::tree::root::Root;

rules! {
    NOT_READ = "not-read", Warning,
        "What nodepack could not read, it did not judge: a file that is missing, a command line behind a script, a variable of unknown value, or a document of another kind.",
        "give that file too, or compare the node's configz with `nodepack diff`", [Loss];
    CONFIG_NOT_READ = "config-not-read", Warning,
        "The kubelet reads one document of one file, and only if `--config` names it.",
        "name the file with `--config`, and keep one document in it", [Loss];
    CONFIG_DIR_DISABLED = "config-dir-disabled", Error,
        "While `--config-dir` was alpha, the kubelet exited on it unless an environment variable was set.",
        "set the variable in the unit, or use a single config file", [Loss];
}

/// Where a node's files come from.
pub trait Files {
    fn main_unit(&self) -> Option<Arc<Source>>;
    /// In the order in which systemd applies them.
    fn unit_drop_ins(&self) -> Vec<Arc<Source>>;
    /// Finds the files for these `EnvironmentFile=` paths.
    fn env_files(&self, paths: &[&str]) -> EnvironmentFiles;
    /// The candidates for `--config`. Several are each judged alone.
    fn main_configs(&self, path: Option<&str>, findings: &mut Vec<Finding>) -> Vec<ConfigFile>;
    fn config_drop_ins(&self, folder: Option<&str>, findings: &mut Vec<Finding>)
    -> Vec<ConfigFile>;
    fn kubeconfigs(&self, config: &Config, findings: &mut Vec<Finding>) -> Vec<Kubeconfig>;
    fn providers(&self, config: &Config, findings: &mut Vec<Finding>) -> Providers;
    /// The certificates and key that the kubelet's own TLS settings name, by their fields.
    fn tls_files(&self, config: &Config) -> TlsFiles;
    fn slices(&self) -> Vec<String>;
    fn kubeadm(&self) -> kubeadm::Found;
    fn containerd(&self) -> Option<Containerd>;
    fn kernel(&self) -> kernel::found::Found;
    /// The file system that the files lie in, if their places are known.
    fn root(&self) -> Option<&dyn Root>;
}

pub type TlsFiles = BTreeMap<&'static str, Arc<Source>>;

pub struct EnvironmentFiles {
    pub sources: Vec<Arc<Source>>,
    /// The paths for which there is no file.
    pub missing: Vec<String>,
    /// Whether the node will have no more than these.
    pub are_all: bool,
}

pub struct Installed {
    pub config: Config,
    /// The same flags with each further main config that was given.
    pub alternatives: Vec<Config>,
    pub form: Option<Form>,
    pub directives: Vec<Directive>,
    pub environment: Environment,
    /// The kubelet's path, unless a script hides it.
    pub program: Option<String>,
    /// The program that the unit starts the kubelet through, if there is one.
    pub wrapper: Option<String>,
    pub kubeconfigs: Vec<Kubeconfig>,
    pub providers: Providers,
    pub tls_files: TlsFiles,
    /// The cgroups that the units create, if the units are known.
    pub cgroups: Option<Vec<String>>,
    /// The paths that the unit names in `EnvironmentFile=`.
    pub environment_paths: Vec<String>,
    /// Whether the unit is an empty file, which systemd takes for masked.
    pub is_masked: bool,
}

impl Installed {
    /// Makes a node of which only the configuration is known.
    pub fn of_config(config: Config) -> Self {
        Self {
            config,
            alternatives: Vec::new(),
            form: None,
            directives: Vec::new(),
            environment: Environment::new(),
            program: None,
            wrapper: None,
            kubeconfigs: Vec::new(),
            providers: Providers::default(),
            tls_files: TlsFiles::new(),
            cgroups: None,
            environment_paths: Vec::new(),
            is_masked: false,
        }
    }
}

pub fn assemble(
    files: &dyn Files,
    handover: Handover,
    version: &Version,
    findings: &mut Vec<Finding>,
) -> Installed {
    let main_unit = files.main_unit();
    let sources = main_unit.iter().cloned().chain(files.unit_drop_ins());
    let directives: Vec<Directive> = sources
        .flat_map(|source| unit::parse(&source, findings))
        .collect();
    let env_paths: Vec<&str> = service::since_reset(&directives, "EnvironmentFile")
        .iter()
        .filter(|d| d.fault().is_none())
        .map(|d| d.value.trim_start_matches('-'))
        .collect();
    let env_files = files.env_files(&env_paths);
    let variables = env_files
        .sources
        .iter()
        .flat_map(|source| env_file::parse(source, findings))
        .collect();
    let environment = service::environment(&directives, variables, findings);

    let line = command_line::read(
        main_unit.as_ref(),
        &directives,
        &environment,
        &env_files,
        findings,
    );
    let mut args = handover.args;
    args.extend(args::split(&line.words, version.minor, findings));
    let last = |name: &str| {
        args.iter()
            .rfind(|arg| arg.name == name && !arg.value.is_empty())
    };
    let path_of = |name: &str| last(name).map(|arg| arg.value.as_str());

    let faults_before = findings.len();
    let mut mains = files.main_configs(path_of("--config"), findings);
    mains.extend(handover.configs);
    if mains.is_empty() {
        mains.extend(handover.defaults_alone);
    }
    // A config that is there but cannot be parsed has its own finding.
    if mains.is_empty() && findings.len() == faults_before {
        findings.extend(last("--config").map(missing_config));
    }
    let has_no_file = line.complete && last("--config").is_none();
    if has_no_file {
        for unread in mains.iter().filter(|main| main.form == Form::File) {
            let message = format!(
                "ExecStart= has no --config, so the kubelet never reads {}",
                unread.root.span.source.name
            );
            findings.push(CONFIG_NOT_READ.at(&unread.root.span, message));
        }
    }
    let drop_ins = files.config_drop_ins(path_of("--config-dir"), findings);
    let is_main = |file: &&ConfigFile| mains.iter().any(|main| main.root.span == file.root.span);
    let drop_ins: Vec<Decoded> = drop_ins
        .iter()
        .filter(|file| !is_main(file))
        .map(|file| drop_ins::read(&file.root, &file.duplicates, version.minor, findings))
        .collect();
    if let Some(arg) = last("--config-dir") {
        findings.extend(config_dir_fault(arg, version, |name| {
            environment.contains_key(name)
        }));
    }

    // A file that the kubelet never reads is still judged, as it would be once `--config` named it.
    let is_read = mains
        .first()
        .is_some_and(|main| !has_no_file || main.form != Form::File);
    let main = is_read.then(|| mains.remove(0));
    let mut config_of = |main: Option<&ConfigFile>, all_flags_known: bool| {
        let file = main
            .map(|main| decode_file(main, version, findings))
            .unwrap_or_default();
        let main_file = match main {
            Some(_) => MainFile::Given,
            None if has_no_file => MainFile::Absent,
            None => MainFile::Unseen,
        };
        let inputs = Inputs {
            version,
            main_file,
            file: &file,
            drop_ins: &drop_ins,
            args: &args,
            all_flags_known,
        };
        Config::new(&inputs, findings)
    };
    let config = config_of(main.as_ref(), line.complete);
    let alternatives = mains
        .iter()
        .map(|main| config_of(Some(main), line.complete && is_read))
        .collect();
    Installed {
        kubeconfigs: files.kubeconfigs(&config, findings),
        providers: files.providers(&config, findings),
        tls_files: files.tls_files(&config),
        config,
        alternatives,
        form: main.map(|main| main.form),
        cgroups: main_unit.is_some().then(|| {
            created_cgroups(&directives)
                .into_iter()
                .chain(files.slices())
                .collect()
        }),
        program: line.program,
        wrapper: line.wrapper,
        environment_paths: env_paths.into_iter().map(str::to_owned).collect(),
        is_masked: main_unit.is_some_and(|unit| unit.text.is_empty()),
        directives,
        environment,
    }
}

fn missing_config(arg: &Arg) -> Finding {
    let message = format!(
        "--config names {}, which is not among the files, so its settings are not judged",
        quoted(&arg.value)
    );
    let mut finding = NOT_READ.finding(message).at(arg.span.as_ref());
    finding.subject.setting = Some(arg.name.clone());
    finding
}

fn decode_file(file: &ConfigFile, version: &Version, findings: &mut Vec<Finding>) -> Decoded {
    findings.extend(file.duplicates.iter().map(Duplicate::finding));
    match file.form {
        Form::Configz => decode::decode_reported(&file.root, version.minor, findings),
        _ => decode::decode(&file.root, version.minor, Reading::AsKubelet, findings),
    }
}

fn config_dir_fault(
    arg: &Arg,
    version: &Version,
    is_set: impl Fn(&str) -> bool,
) -> Option<Finding> {
    let variable = Catalog::of(version.minor)
        .behaviour
        .config_dir_needs_variable
        .as_deref()
        .filter(|variable| !is_set(variable))?;
    let message = format!("--config-dir needs the environment variable {variable}");
    Some(
        CONFIG_DIR_DISABLED
            .finding(message)
            .at(arg.span.as_ref())
            .judged_by("kubelet", version.minor),
    )
}

/// The last part of each cgroup that `Slice=`, a dependency or a `mkdir` brings about.
pub fn created_cgroups(directives: &[Directive]) -> Vec<String> {
    let creating = directives.iter().filter(|d| {
        ["Slice", "Requires", "Wants"].contains(&d.name.as_str()) || d.name == "ExecStartPre"
    });
    creating
        .flat_map(|d| d.value.split([' ', '/', '"', '\'', ';']))
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

pub fn slice(directives: &[Directive]) -> String {
    service::last_valid(directives, "Slice")
        .map_or("system.slice", |d| &d.value)
        .to_owned()
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
