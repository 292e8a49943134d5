//! containerd's files through `lint` and `check`. The cases' labels are model-labelled.

use std::fs;

use serde_json::Value;

use crate::sandbox::{Sandbox, repository};

const SECRET: &str = "not-to-be-shown";
const CRI: &str = "plugins.\"io.containerd.grpc.v1.cri\"";

fn raised(findings: &[Value]) -> Vec<String> {
    let loud = findings
        .iter()
        .filter(|finding| finding["severity"] != "note");
    loud.map(|finding| {
        format!(
            "{} {}",
            finding["severity"].as_str().unwrap(),
            finding["rule"].as_str().unwrap()
        )
    })
    .collect()
}

#[test]
fn every_fault_is_named_and_every_valid_case_is_quiet() {
    let mut count = 0;
    for case in fs::read_dir(repository("tests/fixtures/containerd-cases")).unwrap() {
        let case = case.unwrap().path();
        let label: Value =
            serde_json::from_slice(&fs::read(case.join("case.json")).unwrap()).unwrap();
        let text = |key: &str| label[key].as_str().unwrap();
        let sandbox = Sandbox::empty();
        for file in fs::read_dir(&case).unwrap().map(Result::unwrap) {
            if file.file_name() != "case.json" {
                sandbox.write(
                    file.file_name().to_str().unwrap(),
                    fs::read(file.path()).unwrap(),
                );
            }
        }
        let findings = sandbox.findings(&format!(
            "lint {} --kubernetes-version {} --containerd-version {}",
            sandbox.list("").join(" "),
            text("version"),
            text("containerd")
        ));
        let says = |severity: &str, words: &str| {
            let mut of_severity = findings
                .iter()
                .filter(|finding| finding["severity"] == severity);
            of_severity.any(|finding| finding["message"].as_str().unwrap().contains(words))
        };
        let is_right = match text("expect") {
            "reject" => says("error", text("mentions")),
            "warn" => says("warning", text("mentions")) && !says("error", ""),
            _ => raised(&findings).is_empty(),
        };
        assert!(is_right, "{}: {findings:#?}", case.display());
        count += 1;
    }
    assert!(count >= 15);
}

#[test]
fn lint_refuses_what_the_daemons_in_the_guest_refuse() {
    let folder = repository("tests/e2e/containerd-configs");
    let table = fs::read_to_string(folder.join("verdicts.tsv")).unwrap();
    for row in table.lines().skip(1) {
        let cells: Vec<&str> = row.split('\t').collect();
        let config = fs::read(folder.join(format!("{}.toml", cells[0]))).unwrap();
        let sandbox = Sandbox::empty().with("config.toml", config);
        for (version, verdict) in [
            ("1.6.20", cells[1]),
            ("1.7.24", cells[1]),
            ("2.1.9", cells[2]),
        ] {
            let line = format!("lint config.toml --containerd-version {version}");
            sandbox.run(&line).exits((verdict != "serves").into());
        }
    }
}

#[test]
fn no_login_is_printed_whatever_is_wrong_with_its_line() {
    let login = format!("version = 2\n[{CRI}.registry.configs.\"r.example.org\".auth]\n");
    let header = "[host.\"https://m.example.org\".header]\n";
    let files = [
        ("config.toml", format!("{login}pasword = '{SECRET}'\n")),
        ("config.toml", format!("{login}password = ['{SECRET}']\n")),
        ("config.toml", format!("{login}auth = '{SECRET}\n")),
        ("config.toml", format!("{login}password = {SECRET}\n")),
        ("config.toml", format!("{login}password {SECRET}\n")),
        (
            "config.toml",
            format!("{login}password = '''\n{SECRET}\u{1}\n'''\n"),
        ),
        (
            "config.toml",
            format!("{login}auth = 'a'\nauth = '{SECRET}'\n"),
        ),
        (
            "config.toml",
            format!(
                "version = 2\n[{CRI}.registry]\nconfig = {{ r = {{ auth = {{ auth = '{SECRET}' }} }} }}\n"
            ),
        ),
        (
            "hosts.toml",
            format!("{header}Authorization = [1, '{SECRET}']\n"),
        ),
        (
            "hosts.toml",
            format!("[host.'https://m.example.org']\nauthorization = '{SECRET}'\n"),
        ),
        (
            "hosts.toml",
            format!("[host.'https://node:{SECRET}@m.example.org/v2/x']\n"),
        ),
    ];
    for (name, text) in files {
        let sandbox = Sandbox::empty().with(name, &text);
        for format in ["text", "json", "sarif", "github"] {
            let line =
                format!("lint {name} --containerd-version 2.3 --strict --output-format {format}");
            sandbox.run(&line).exits(1).omits(SECRET);
        }
    }
}

#[test]
fn imports_that_loop_are_read_once_and_runaway_files_are_refused() {
    let lint = "lint config.toml --containerd-version 2.3";
    let sandbox = Sandbox::empty()
        .with(
            "config.toml",
            "version = 4\nimports = ['other.toml', 'config.toml']\n",
        )
        .with("other.toml", "imports = ['./config.toml', '*.toml']\n");
    sandbox.run(lint).ok().says("2 containerd configs");

    for index in 0..300 {
        sandbox.write(&format!("many/{index}.toml"), "");
    }
    for (text, limit) in [
        ("imports = ['many/*.toml']".to_owned(), "limit of 256 files"),
        (
            format!("version = 2\n[{}]", ["a"; 40].join(".")),
            "limit of 32",
        ),
        (format!("imports = {}", "[".repeat(100_000)), "not TOML"),
        (
            format!("version = 2\n#{}", "x".repeat(2 << 20)),
            "limit of 1 MiB",
        ),
    ] {
        sandbox.write("config.toml", text);
        sandbox.run(lint).exits(1).says(limit);
    }
}

#[test]
fn a_search_judges_an_import_with_its_config_and_passes_over_other_toml() {
    let sandbox = Sandbox::empty()
        .with("repo/Cargo.toml", "[package]\nname = 'containerd-tool'\n")
        .with("repo/gradle/libs.toml", "[plugins]\nkotlin = '2'\n")
        .with("repo/containerd/config.toml", format!("version = 2\nimports = ['parts/*.toml']\n[{CRI}.containerd.runtimes.gpu]\nruntime_type = 'io.containerd.runc.v2'\n"))
        .with("repo/containerd/parts/gpu.toml", format!("version = 2\n[{CRI}.containerd]\ndefault_runtime_name = 'gpu'\n"));
    assert_eq!(
        raised(&sandbox.findings("lint repo --containerd-version 2.1")),
        [""; 0]
    );
    assert!(
        raised(&sandbox.findings("lint repo --containerd-version 1.7"))
            .contains(&"error containerd-no-default-runtime".into())
    );
}

#[test]
fn the_folders_beside_a_config_belong_with_it() {
    let sandbox = Sandbox::empty()
        .with(
            "containerd/config.toml",
            "version = 3\nimports = ['/etc/containerd/conf.d/*.toml']\n",
        )
        .with(
            "containerd/conf.d/10-own.toml",
            "version = 3\nstate = '/var/lib/containerd'\n",
        )
        .with(
            "containerd/certs.d/docker.io/hosts.toml",
            "[host.'https://m.example.org']\n",
        );
    let mut found = raised(&sandbox.findings("lint containerd --containerd-version 2.1"));
    found.sort();
    assert_eq!(
        found,
        [
            "error containerd-conflict",
            "warning containerd-registry-not-read"
        ]
    );
}

#[test]
fn without_a_version_files_fail_if_each_release_has_a_reason() {
    let lint = |text: &str| {
        Sandbox::empty()
            .with("config.toml", text)
            .run("lint config.toml")
    };
    lint("disabled_plugins = ['cri']\n").exits(1);
    lint("\u{feff}version = 2\n").ok().says("byte order mark");
    lint(&format!(
        "\u{feff}version = 2\n[{CRI}]\nsystemd_cgroup = true\n"
    ))
    .exits(1);
}

#[test]
fn hosts_that_share_a_config_are_each_judged_with_their_own_imports_and_kubelet() {
    let sandbox = Sandbox::profile(format!(
        "version: 1.30.0\ncluster: {{serviceCIDR: 10.96.0.0/12}}\n\
         files:\n  /etc/containerd/config.toml: {{staged: true, content: 'imports = [\"/etc/containerd/own.toml\"]'}}\n\
         \x20 /etc/containerd/own.toml:\n    content: |\n      version = 2\n\
         \x20     [{CRI}.containerd.runtimes.runc]\n      runtime_type = 'io.containerd.runc.v2'\n      options.SystemdCgroup = true\n\
         hosts:\n  a: {{}}\n  b: {{cgroupDriver: cgroupfs}}\n  c: {{files: {{/etc/containerd/own.toml: {{content: 'root = 1'}}}}}}\n  d: {{}}\n"
    ));
    let findings = sandbox.findings("check");
    let errors = findings
        .iter()
        .filter(|finding| finding["severity"] == "error");
    let mut errors: Vec<String> = errors
        .map(|finding| format!("{} {}", finding["hosts"], finding["rule"]))
        .collect();
    errors.sort();
    assert_eq!(
        errors,
        [
            r#"["b"] "containerd-driver-differs""#,
            r#"["c"] "containerd-wrong-type""#
        ]
    );
}
