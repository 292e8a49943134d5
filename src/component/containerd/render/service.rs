//! The drop-in that has containerd's own unit read the rendered config.

use crate::base::secret;
use crate::component::containerd::unit::VERSION_KEY;
use crate::component::drop_in::{DropIn, Variable};
use crate::component::kubelet::unit;
use crate::component::renderer::Renderer;
use crate::component::runtime::CONTAINERD;
use crate::diagnostic::Finding;
use crate::profile::host::CONFLICTING_SETTINGS;
use crate::profile::keys::containerd::Containerd;
use crate::profile::reader::BAD_VALUE;
use crate::syntax::systemd::unit::Directive;
use crate::syntax::systemd::words;
use crate::tree::file::Owner;

const NAME: &str = "20-node-config.conf";
const SECRETS: &str = "/etc/containerd/node.env";

/// Containers inherit it. The unit of 2.x leaves them systemd's 1024, and with the `infinity` of
/// 1.x some programs take minutes to close a billion descriptors.
const OPEN_FILES: &str = "LimitNOFILE=1048576";

pub fn render(renderer: &mut Renderer, keys: &Containerd) {
    let paths = &renderer.host.paths;
    let mut directives = unit::directives_of(&keys.unit);
    renderer
        .findings
        .extend(directives.iter().filter_map(fault));
    // The config alone does not tell a reader which release it is for.
    directives.push(Directive {
        section: "Unit".into(),
        name: VERSION_KEY.into(),
        value: keys.version.value.to_string(),
        span: keys.version.span.clone(),
        is_cut_short: false,
    });

    // systemd looks for a bare name in /usr/local/bin and /usr/bin, so it suits a tarball and a package.
    let program = words::quote(paths.containerd.text().unwrap_or("containerd"));
    let config = words::quote_argument(&paths.containerd_config);
    let mut service_lines = vec![
        "ExecStart=".to_owned(),
        format!("ExecStart={program} --config {config}"),
    ];
    if !directives
        .iter()
        .any(|line| line.is("Service", "LimitNOFILE"))
    {
        service_lines.push(OPEN_FILES.into());
    }
    let variables = keys
        .unit
        .environment
        .items()
        .iter()
        .map(|variable| Variable {
            name: &variable.name,
            value: variable.value.clone(),
            is_secret: secret::is_in_value(&variable.name, &variable.value),
            origin: &variable.span,
        });
    let mut variables: Vec<Variable> = variables.collect();
    variables.sort_by_key(|variable| variable.name);
    let drop_in = DropIn {
        owner: Owner::Containerd,
        unit: CONTAINERD.unit,
        name: NAME,
        mode: keys.unit.mode.get(),
        service_lines,
        directives: &directives,
        variables: &variables,
        secrets_path: SECRETS,
    };
    drop_in.render(renderer);
}

fn fault(directive: &Directive) -> Option<Finding> {
    let Directive {
        name, value, span, ..
    } = directive;
    if directive.is("Service", "ExecStart") {
        let message = "containerd.unit.Service.ExecStart would be a second command beside the one that nodepack writes";
        let finding = CONFLICTING_SETTINGS.at(span, message);
        return Some(finding.with_help("use `paths.containerd` and `containerd.config`"));
    }
    if directive.is("Service", "Environment") && secret::is_in_value(name, value) {
        let message = "containerd.unit.Service.Environment is confidential, and systemd would show it to everyone";
        let help =
            "set the variable under `containerd.unit.environment`, which keeps it in a closed file";
        return Some(BAD_VALUE.at(span, message).with_help(help));
    }
    directive.fault()
}
