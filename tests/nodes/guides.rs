//! The docs say what the binary does: generated pages are current, and the guides' commands run.

use std::fs;

use crate::sandbox::{Sandbox, repository};
use crate::{config, kubeconfig, unit};

fn page(name: &str) -> String {
    fs::read_to_string(repository(name)).unwrap()
}

/// Runs each `$ ` line of a guide's `console` blocks, and expects the lines below it in its output.
/// A final `# exits N` gives its status.
fn follow(guide: &str, sandbox: &Sandbox) {
    let text = page(guide);
    let blocks = text
        .split("```console")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap());
    let steps: Vec<&str> = blocks
        .flat_map(|block| block.split("\n$ ").skip(1))
        .collect();
    assert!(steps.len() > 3, "{guide} has too few commands");
    for step in steps {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let status = command
            .split_once("# exits ")
            .map_or(0, |(_, status)| status.parse().unwrap());
        let lines = shown
            .lines()
            .map(|line| line.trim().trim_end_matches('…'))
            .filter(|line| !line.is_empty());
        let stand_ins = repository("tests/stand-ins");
        let script = format!("PATH='{}':$PATH; {command}", stand_ins.display());
        lines.fold(sandbox.shell(&script).exits(status), |run, line| {
            run.says(line)
        });
    }
}

#[test]
fn the_upgrade_guide_runs() {
    let text = page("docs/guides/upgrading.md");
    let profile = text
        .split("```yaml\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let sandbox = Sandbox::empty().with("profiles/workers.yaml", profile);
    sandbox.shell("git init -q . && git add . && git -c user.name=t -c user.email=t@example.org commit -qm a").ok();
    follow("docs/guides/upgrading.md", &sandbox);
}

#[test]
fn the_adoption_guide_runs() {
    let sandbox = Sandbox::empty();
    for (host, pods) in [("web-1", 80), ("web-2", 80), ("db-1", 20)] {
        let flags = format!(
            "--config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --max-pods={pods}"
        );
        let body = "cgroupDriver: systemd\nclusterDNS: [10.96.0.10]\nruntimeCgroups: /runtime\nauthentication: {x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}}";
        sandbox.write(
            &format!("nodes/{host}/etc/systemd/system/kubelet.service"),
            unit(&flags),
        );
        sandbox.write(
            &format!("nodes/{host}/var/lib/kubelet/config.yaml"),
            config(body),
        );
        sandbox.write(
            &format!("nodes/{host}/etc/kubernetes/kubelet.conf"),
            kubeconfig("client-certificate: /c, client-key: /c"),
        );
        sandbox.write(
            &format!("nodes/{host}/usr/bin/kubelet"),
            "#!/bin/sh\necho Kubernetes v1.36.3\n",
        );
    }
    sandbox.shell("chmod 755 nodes/*/usr/bin/kubelet").ok();
    let reported = r#"{"kubeletconfig": {"maxPods": 80, "cgroupDriver": "systemd", "clusterDNS": ["10.96.0.10"], "authentication": {"x509": {"clientCAFile": "/etc/kubernetes/pki/ca.crt"}}}}"#;
    follow(
        "docs/guides/adopting.md",
        &sandbox.with("web-1.json", reported),
    );
}

#[test]
fn the_generated_pages_are_current() {
    let sandbox = Sandbox::empty();
    let rules = sandbox.run("rules --output-format markdown").ok().stdout;
    assert!(
        page("docs/reference/rules.md") == rules,
        "run `nodepack rules --output-format markdown > docs/reference/rules.md`"
    );
    let keys = sandbox.run("schema --output-format markdown").ok().stdout;
    assert!(
        page("docs/reference/profiles.md").contains(&keys),
        "put `nodepack schema --output-format markdown` into docs/reference/profiles.md"
    );
}
