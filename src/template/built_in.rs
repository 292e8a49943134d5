//! The templates that nodepack brings along, and the names by which users reach them.

/// Before a built-in template's name, this means the original even where a user's replaces it.
pub const PREFIX: &str = "builtin:";
/// A user's file may have one of these after the name of the template that it replaces.
pub const ENDINGS: [&str; 3] = [".j2", ".jinja", ".tmpl"];

pub struct BuiltIn {
    pub name: &'static str,
    /// What it renders.
    pub purpose: &'static str,
    /// The blocks that an extending template may replace. They are part of the public interface.
    pub blocks: &'static [&'static str],
    pub text: &'static str,
}

pub static ALL: [BuiltIn; 6] = [
    BuiltIn {
        name: "kubelet.service",
        purpose: "The kubelet's unit",
        blocks: &["unit", "service", "exec_start", "install"],
        text: include_str!("../../templates/kubelet.service.j2"),
    },
    BuiltIn {
        name: "10-kubeadm.conf",
        purpose: "Its drop-in, with join: kubeadm or token",
        blocks: &["service", "exec_start"],
        text: include_str!("../../templates/10-kubeadm.conf.j2"),
    },
    BuiltIn {
        name: "kubelet-config.yaml",
        purpose: "The kubelet's config",
        blocks: &["fields"],
        text: include_str!("../../templates/kubelet-config.yaml.j2"),
    },
    BuiltIn {
        name: "kubeconfig",
        purpose: "Each of its kubeconfigs",
        blocks: &["fields"],
        text: include_str!("../../templates/kubeconfig.j2"),
    },
    BuiltIn {
        name: "kube.slice",
        purpose: "Its slice, with reserved.enforce",
        blocks: &["unit"],
        text: include_str!("../../templates/kube.slice.j2"),
    },
    BuiltIn {
        name: "10-kube-slice.conf",
        purpose: "The runtime's drop-in for that slice",
        blocks: &["service"],
        text: include_str!("../../templates/10-kube-slice.conf.j2"),
    },
];

/// Takes a template's ending off a file's name.
pub fn stem(file_name: &str) -> &str {
    let mut stems = ENDINGS
        .iter()
        .filter_map(|ending| file_name.strip_suffix(ending));
    stems.next().unwrap_or(file_name)
}

/// Finds the template that a file of this name replaces.
pub fn named(file_name: &str) -> Option<&'static BuiltIn> {
    ALL.iter().find(|template| template.name == stem(file_name))
}

/// Finds the template that a name with the [`PREFIX`] means.
pub fn original(name: &str) -> Option<&'static BuiltIn> {
    named(name.strip_prefix(PREFIX)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_lists_the_blocks_that_it_has() {
        for template in &ALL {
            let after_tags = template.text.split("{% block ").skip(1);
            let blocks: Vec<&str> = after_tags
                .filter_map(|rest| rest.split(' ').next())
                .collect();
            assert_eq!(blocks, template.blocks, "{}", template.name);
        }
    }
}
