//! `check` of a profile and `lint --root` of its rendered tree agree.

use rayon::prelude::*;

use crate::fleet::{raised_rules, write_with_waivers};
use crate::{for_every_seed, generate};

const HOSTS: usize = 96;
const BARE_CONFIG: &str = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n";

/// The rules that need the profile, and which `lint` therefore cannot raise.
const PROFILE_RULES: [&str; 8] = [
    "config-dir-empty",
    "foreign-path",
    "host-file-not-read",
    "https-not-proxied",
    "lost-in-template",
    "owned-path",
    "setting-not-passed",
    "suspect-mode",
];

#[test]
fn check_finds_what_lint_finds_in_the_rendered_tree() {
    for_every_seed(|rng, sandbox| {
        let mut hosts = generate::hosts(rng, HOSTS);
        let checked = write_with_waivers(sandbox, &mut hosts);
        let sound = checked.values().filter(|rules| rules.is_empty()).count();
        assert!(
            (HOSTS / 10..HOSTS * 9 / 10).contains(&sound),
            "{sound} hosts are sound"
        );
        sandbox.run("render -o tree").ok();

        let disagreements = hosts.par_iter().flat_map(|host| {
            let name = &host.name;
            // `check` takes the config beneath a drop-in to hold only defaults.
            if host.settings["delivery"] == "dropIn" {
                sandbox.write(
                    &format!("tree/{name}/var/lib/kubelet/config.yaml"),
                    BARE_CONFIG,
                );
            }
            let findings =
                sandbox.findings(&format!("lint --root tree/{name} {}", host.lint_options()));
            let mut linted = raised_rules(&findings);
            // Only the profile can say that a script is the kubelet.
            if host.settings["paths"]["kubelet"]
                .as_str()
                .is_some_and(|path| path.ends_with(".sh"))
            {
                linted.remove("not-read");
            }
            let only_lint = linted
                .difference(&checked[name])
                .map(|rule| format!("{name}: only lint raises {rule}"));
            let only_check = checked[name]
                .difference(&linted)
                .filter(|rule| !PROFILE_RULES.contains(&rule.as_str()))
                .map(|rule| format!("{name}: only check raises {rule}"));
            only_lint.chain(only_check).collect::<Vec<_>>()
        });
        disagreements.collect()
    });
}
