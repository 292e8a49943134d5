//! pre-commit reads the hooks, and the configuration of `docs/guides/ci.md` stops a faulty profile.

use crate::support::{Shell, Work, documented};

#[test]
fn the_hook_stops_a_faulty_profile() {
    let work = Work::new();
    work.run(
        r#"commit() { git add . && git -c user.name=test -c user.email=test@example.org commit -m test; }
           git init hooks && cp "$CHECKOUT/.pre-commit-hooks.yaml" hooks/ && (cd hooks && commit && git tag v0.1.0)
           git init fleet && cd fleet && nodepack init"#,
    );
    let config = documented("ci.md", "Before each commit")
        .replace("NODEPACK_GIT_URL", work.path("hooks").to_str().unwrap());
    work.write("fleet/.pre-commit-config.yaml", &config);
    let run = "cd fleet && git add . && pre-commit run";
    assert!(work.run(run).contains("Passed"));
    work.run("sed -i s/maxPods/maxPod/ fleet/profiles/workers.yaml");
    work.refuses(run, "maxPod");
}

#[test]
fn the_lint_hook_stops_a_faulty_config_anywhere_in_a_repository() {
    let work = Work::new();
    work.run(r#"git init hooks && cp "$CHECKOUT/.pre-commit-hooks.yaml" hooks/ && cd hooks
           git add . && git -c user.name=test -c user.email=test@example.org commit -m test && git tag v0.1.0
           cd .. && git init infra && mkdir -p infra/roles/node"#);
    let config = documented("ci.md", "Before each commit")
        .replace("NODEPACK_GIT_URL", work.path("hooks").to_str().unwrap())
        .replace(
            "nodepack-check",
            "nodepack-lint\n        args: [--kubernetes-version, \"1.36\"]",
        );
    work.write("infra/.pre-commit-config.yaml", &config);
    let kubelet =
        "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: 10\n";
    work.write("infra/roles/node/kubelet.yaml", kubelet);
    let run = "cd infra && git add . && pre-commit run";
    assert!(work.run(run).contains("Passed"));
    work.run("sed -i s/10/-10/ infra/roles/node/kubelet.yaml");
    work.refuses(run, "maxPods");
}
