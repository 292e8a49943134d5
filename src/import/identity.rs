//! How the node joins, and the places of its files.

use super::Node;
use super::draft::Draft;
use super::service::unread_variables;
use super::wanted::is_in_secret_file;
use crate::base::secret;
use crate::component::kubeadm::Standing;
use crate::component::kubeadm::layout as kubeadm;
use crate::component::kubelet::config::{Config, MainFile};
use crate::component::kubelet::installed::classify::Form;
use crate::component::kubelet::kubeconfig::Kubeconfig;
use crate::profile::grammar;
use crate::profile::keys::cluster::Join;
use crate::profile::keys::kubelet::Delivery;
use crate::syntax::systemd::service;
use crate::syntax::yaml::Tree;

const TOKEN_KEYS: [&str; 2] = ["token", "tokenFile"];
const CERTIFICATE_KEYS: [&str; 2] = ["client-certificate", "client-certificate-data"];

/// How a node gets its identity, with the kubeconfig that shows it.
enum Way<'a> {
    Kubeadm,
    Token(&'a Kubeconfig),
    Certificate(&'a Kubeconfig),
    /// nodepack cannot write its kubeconfigs, so it keeps those that it has, if any.
    Kept,
}

/// What the node's files say of its identity.
struct Signs<'a> {
    node: &'a Node<'a>,
    config: &'a Config,
    kubeconfigs: Vec<&'a Kubeconfig>,
    kubeconfig: &'a str,
    bootstrap: &'a str,
}

/// `config` is the node's, without its secrets.
pub fn import(node: &Node, config: &Config, draft: &mut Draft) {
    let given = node.state.kubelet.kubeconfigs.iter();
    let signs = Signs {
        node,
        config,
        kubeconfigs: given
            .filter(|file| !is_in_secret_file(Some(&file.root.span)))
            .collect(),
        kubeconfig: config.text("--kubeconfig"),
        bootstrap: config.text("--bootstrap-kubeconfig"),
    };
    let mut way = signs.way();
    if matches!(way, Way::Kubeadm | Way::Token(_))
        && !unread_variables(node, kubeadm::KUBELET_FLAGS).is_empty()
    {
        draft.leave_out(format!(
            "{}, which lies on the node unread: every `join` that bootstraps would start reading it, so `join` is `none`",
            kubeadm::KUBELET_FLAGS
        ));
        way = Way::Kept;
    }
    match way {
        Way::Kubeadm => signs.import_kubeadm(draft),
        Way::Token(file) => signs.import_token(file, draft),
        Way::Certificate(file) => signs.import_certificate(file, draft),
        Way::Kept => signs.import_kept(draft),
    }
    signs.name_unread_flags(draft);
    signs.import_config_place(draft);
    import_program(node, draft);
}

fn server(file: &Kubeconfig) -> Option<&str> {
    let server = file.current("cluster")?.text_at("server")?;
    let is_fit = grammar::web_address(server).is_ok() && !secret::is_in_value("server", server);
    is_fit.then_some(server)
}

fn user_text<'a>(file: &'a Kubeconfig, key: &str) -> Option<&'a str> {
    file.current("user")?.text_at(key)
}

/// Sets one of `paths`, unless the node's files do not name it.
fn carry_path(draft: &mut Draft, key: &str, path: &str) {
    if !path.is_empty() {
        draft.carry(&format!("paths.{key}"), path);
    }
}

fn default_path(draft: &Draft, key: &str) -> String {
    draft
        .default_of(&format!("paths.{key}"))
        .unwrap_or_default()
}

fn import_program(node: &Node, draft: &mut Draft) {
    let kubelet = &node.state.kubelet;
    let commands = service::since_reset(&kubelet.directives, "ExecStart");
    if commands
        .iter()
        .any(|command| is_in_secret_file(Some(&command.span)))
    {
        return;
    }
    // systemd looks a bare name up in the usual folders.
    if let Some(program) = kubelet.program.as_deref()
        && program != "kubelet"
        && program != default_path(draft, "kubelet")
    {
        carry_path(draft, "kubelet", program);
        // No package put the binary there.
        draft.set("package.depends", Vec::<String>::new());
    }
}

impl<'a> Signs<'a> {
    fn with_user(&self, keys: [&str; 2]) -> Option<&'a Kubeconfig> {
        let has_key = |file| keys.iter().any(|key| user_text(file, key).is_some());
        let mut files = self.kubeconfigs.iter().copied();
        files.find(|&file| has_key(file) && server(file).is_some())
    }

    fn names_no_kubeconfig(&self) -> bool {
        self.kubeconfig.is_empty() && self.bootstrap.is_empty()
    }

    fn has_marks_of_kubeadm(&self) -> bool {
        let state = self.node.state;
        state
            .kubelet
            .environment
            .contains_key(kubeadm::FLAGS_VARIABLE)
            || self.config.text("--config") == kubeadm::KUBELET_CONFIG
            || !state.kubeadm.configs.is_empty()
    }

    fn way(&self) -> Way<'a> {
        let is_kubeadms = self.has_marks_of_kubeadm();
        let paths_are_unread = self.names_no_kubeconfig() && !self.config.all_flags_known;
        let has_kubeadm_paths = paths_are_unread
            || (self.kubeconfig, self.bootstrap)
                == (kubeadm::KUBECONFIG, kubeadm::BOOTSTRAP_KUBECONFIG);
        if is_kubeadms && has_kubeadm_paths {
            return Way::Kubeadm;
        }
        if let Some(file) = self.with_user(TOKEN_KEYS)
            && (!self.bootstrap.is_empty() || paths_are_unread)
        {
            return Way::Token(file);
        }
        if let Some(file) = self.with_user(CERTIFICATE_KEYS) {
            let certificate = user_text(file, "client-certificate");
            let rotates =
                certificate.is_some_and(|path| path.ends_with("kubelet-client-current.pem"));
            let is_in_use = !self.kubeconfig.is_empty() || paths_are_unread;
            if is_in_use && self.bootstrap.is_empty() && !rotates {
                return Way::Certificate(file);
            }
        }
        if has_kubeadm_paths {
            Way::Kubeadm
        } else {
            Way::Kept
        }
    }

    /// Says which keys are guesses, where flags may come from something that was not read.
    fn name_unread_flags(&self, draft: &mut Draft) {
        let state = self.node.state;
        if state.kubelet.form == Some(Form::Configz) {
            draft.leave_out(
                "the flags that have no field, such as --node-labels and --node-ip: configz does not show them",
            );
        }
        if self.config.all_flags_known {
            return;
        }
        let is_only_kubeadms_file =
            state.kubeadm.standing == Standing::Given && !state.kubeadm.configs.is_empty();
        if is_only_kubeadms_file && state.kubelet.directives.is_empty() {
            draft.leave_out(
                "the node's units and its own extra flags, which kubeadm's file does not show",
            );
        } else if self.names_no_kubeconfig() && draft.get("join").is_none() {
            draft.leave_out("the kubelet's command line, which was not given in full: `join: kubeadm` is assumed");
        } else {
            draft.leave_out("the rest of the kubelet's command line, which was not read: a flag there may override any setting");
        }
    }

    /// Keeps the config where it is, unless that is kubeadm's file, which kubeadm would write again.
    /// One that was not read stays in force beneath the profile's settings.
    fn import_config_place(&self, draft: &mut Draft) {
        let config = self.config;
        let joins_with_kubeadm = draft.get("join").is_none();
        let mut path = config.text("--config");
        if path.is_empty() && joins_with_kubeadm {
            path = kubeadm::KUBELET_CONFIG;
        }
        let is_unread = config.main_file == MainFile::Unseen;
        let mut of_drop_ins = config.from_files.keys();
        if is_unread && of_drop_ins.all(|field| config.catalog.flag_for(field).is_some()) {
            draft.set("delivery", Delivery::Flags.name());
            carry_path(draft, "config", path);
        } else if path != kubeadm::KUBELET_CONFIG {
            carry_path(draft, "config", path);
        } else if is_unread && joins_with_kubeadm && config.catalog.behaviour.drop_in_delivery {
            draft.set("delivery", Delivery::DropIn.name());
        }
    }

    fn import_kubeadm(&self, draft: &mut Draft) {
        let discovery = self.node.state.kubeadm.discovery.iter();
        let discovery = discovery.filter(|file| !is_in_secret_file(Some(&file.root.span)));
        if let Some(server) = self
            .kubeconfigs
            .iter()
            .copied()
            .chain(discovery)
            .find_map(server)
        {
            draft.set("cluster.server", server);
        }
    }

    fn import_kept(&self, draft: &mut Draft) {
        draft.set("join", Join::None.name());
        for (flag, path) in [
            ("kubeconfig", self.kubeconfig),
            ("bootstrap-kubeconfig", self.bootstrap),
        ] {
            if !path.is_empty() {
                draft.set_entry("flags", flag, path);
                draft.leave_out(format!(
                    "the kubeconfig {path}, which was not given or has neither token nor certificate: the node keeps its own"
                ));
            }
        }
    }

    fn import_token(&self, file: &Kubeconfig, draft: &mut Draft) {
        draft.set("join", Join::Token.name());
        self.import_cluster(file, draft);
        carry_path(draft, "kubeconfig", self.kubeconfig);
        carry_path(draft, "bootstrapKubeconfig", self.bootstrap);
        match user_text(file, "tokenFile") {
            Some(path) => carry_path(draft, "token", path),
            None => {
                let path = default_path(draft, "token");
                draft.leave_out(format!(
                    "the bootstrap token, which is never copied; a new node needs it in {path}"
                ));
            }
        }
    }

    fn import_certificate(&self, file: &Kubeconfig, draft: &mut Draft) {
        draft.set("join", Join::Certificate.name());
        self.import_cluster(file, draft);
        carry_path(draft, "kubeconfig", self.kubeconfig);
        for (key, member) in [("cert", "client-certificate"), ("key", "client-key")] {
            match user_text(file, member) {
                Some(path) => carry_path(draft, key, path),
                None => {
                    let path = default_path(draft, key);
                    draft.leave_out(format!(
                        "the {member} inside the kubeconfig, which is never copied; the node needs it in {path}"
                    ));
                }
            }
        }
    }

    fn import_cluster(&self, file: &Kubeconfig, draft: &mut Draft) {
        const CARRIED: [&str; 6] = [
            "server",
            "certificate-authority",
            "client-certificate",
            "client-key",
            "token",
            "tokenFile",
        ];
        draft.set("cluster.server", server(file));
        let (cluster, user) = (file.current("cluster"), file.current("user"));
        match cluster.and_then(|cluster| cluster.text_at("certificate-authority")) {
            Some(path) => carry_path(draft, "ca", path),
            None => {
                let client_ca = self.config.text("authentication.x509.clientCAFile");
                let path = if client_ca.starts_with('/') {
                    client_ca.to_owned()
                } else {
                    default_path(draft, "ca")
                };
                carry_path(draft, "ca", &path);
                draft.leave_out(format!(
                    "the CA inside the kubeconfig: the new one names {path}; set cluster.ca to ship it"
                ));
            }
        }
        if let Some(name) = file
            .context()
            .and_then(|context| context.text_at("cluster"))
        {
            draft.carry("cluster.name", name);
        }
        for entry in cluster.into_iter().chain(user).flat_map(Tree::present) {
            if !CARRIED.contains(&entry.key.trim_end_matches("-data")) {
                draft.leave_out(format!(
                    "{}: `{}` in the kubeconfig",
                    entry.key_span, entry.key
                ));
            }
        }
    }
}
